package dev.berth.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A test of the real kernel. It runs inside {@code tests/bin/testhost}, or says why it cannot. */
@Target(ElementType.TYPE)
@Retention(RetentionPolicy.RUNTIME)
@Inherited
@ExtendWith(OnHost.Condition.class)
@Timeout(180)
public @interface OnHost {
  /** The tag of tests that run again with only v1, and with only v2. */
  String EVERY_VIEW = "every-view";

  /** The tag of tests that run only with {@code -Plong}. */
  String LONG = "long";

  /** Skips outside the throwaway host. */
  final class Condition implements ExecutionCondition {
    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
      if (System.getenv("BERTH_TEST_HOST") != null) {
        return ConditionEvaluationResult.enabled("inside the test host");
      }
      String why = System.getenv().getOrDefault("BERTH_TEST_SKIP", "it runs only under mvn verify");
      System.err.println("Skipping " + context.getDisplayName() + ": " + why);
      return ConditionEvaluationResult.disabled(why);
    }
  }
}
