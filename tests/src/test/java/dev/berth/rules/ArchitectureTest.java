package dev.berth.rules;

import static com.tngtech.archunit.core.domain.JavaCall.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.assignableTo;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaFieldAccess;
import com.tngtech.archunit.core.domain.properties.CanBeAnnotated;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.berth.ledger.AttemptState;
import dev.berth.ledger.Fence;
import dev.berth.ledger.JobState;
import dev.berth.ledger.Lifecycle;
import dev.berth.model.Documents;
import dev.berth.model.Ids;
import io.temporal.workflow.WorkflowInterface;
import java.time.Clock;
import java.util.Date;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

final class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .withImportOption(location -> !location.contains("-tests.jar"))
          .importPackages("dev.berth");

  private static final String[] PURE = {"dev.berth.workflow.saga..", "dev.berth.scheduler.."};

  @Test
  void everyWorkflowIsWhereTheRulesForWorkflowCodeApply() {
    classes()
        .that()
        .implement(CanBeAnnotated.Predicates.annotatedWith(WorkflowInterface.class))
        // It only loads classes, when an installation is prepared.
        .and()
        .doNotHaveSimpleName("ErrandWorkflow")
        .should()
        .resideInAPackage("dev.berth.workflow.saga..")
        .check(PRODUCT);
  }

  @Test
  void onlyTheLifecycleWritesAState() {
    noClasses()
        .that()
        .doNotBelongToAnyOf(Lifecycle.class)
        .and()
        .doNotHaveSimpleName("FormatOne")
        .should()
        .callConstructorWhere(
            target(
                    owner(
                        assignableTo(AttemptState.class)
                            .or(assignableTo(JobState.class))
                            .or(assignableTo(Fence.class))))
                .and(DescribedPredicate.not(JavaAccess.Predicates.originOwnerEqualsTargetOwner())))
        .check(PRODUCT);
  }

  @Test
  void modulesUseOnlyThoseBelowThem() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .ensureAllClassesAreContainedInArchitecture()
        .layer("model")
        .definedBy("dev.berth.model..")
        .layer("workflows")
        .definedBy("dev.berth.workflow..")
        .layer("activities")
        .definedBy(
            "dev.berth.linux..",
            "dev.berth.ledger..",
            "dev.berth.step..",
            "dev.berth.sandbox..",
            "dev.berth.process..",
            "dev.berth.hook..",
            "dev.berth.activity..")
        .layer("scheduler")
        .definedBy("dev.berth.scheduler..")
        .layer("cgroups")
        .definedBy("dev.berth.cgroup..")
        .layer("gpus")
        .definedBy("dev.berth.gpu..")
        .layer("images")
        .definedBy("dev.berth.image..")
        .layer("worker")
        .definedBy("dev.berth.worker..")
        .layer("cli")
        .definedBy("dev.berth.cli..")
        .whereLayer("model")
        .mayNotAccessAnyLayer()
        .whereLayer("workflows")
        .mayOnlyAccessLayers("model")
        .whereLayer("scheduler")
        .mayOnlyAccessLayers("model")
        .whereLayer("scheduler")
        .mayOnlyBeAccessedByLayers("worker")
        .whereLayer("activities")
        .mayOnlyAccessLayers("model", "workflows")
        .whereLayer("cgroups")
        .mayOnlyAccessLayers("model", "activities")
        .whereLayer("images")
        .mayOnlyAccessLayers("model", "activities")
        .whereLayer("gpus")
        .mayOnlyAccessLayers("model", "activities", "cgroups")
        .whereLayer("cli")
        .mayNotBeAccessedByAnyLayer()
        .check(PRODUCT);
  }

  @Test
  void commandLineAndModelLoadNoTemporalClass() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.berth.cli..", "dev.berth.model..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.temporal..", "io.grpc..")
        .check(PRODUCT);
  }

  @Test
  void workflowsAndSchedulerHaveNoIoOrThreads() {
    noClasses()
        .that()
        .resideInAnyPackage(PURE)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "java.io..",
            "java.nio..",
            "java.net..",
            "java.sql..",
            "java.util.concurrent..",
            "org.slf4j..")
        .orShould()
        .dependOnClassesThat()
        .belongToAnyOf(
            Thread.class,
            System.class,
            Runtime.class,
            ProcessBuilder.class,
            Clock.class,
            Date.class,
            java.util.Timer.class,
            Documents.class,
            Ids.class)
        .check(PRODUCT);
  }

  @Test
  void workflowsAndSchedulerReadNoClockAndRollNoDice() {
    // The last is Berth's own, and reads the clock.
    Set<String> forbidden =
        Set.of("now", "random", "randomUUID", "parallelStream", "parallel", "stuckReport");
    DescribedPredicate<JavaAccess<?>> nondeterministic =
        DescribedPredicate.describe(
            "is not deterministic",
            call ->
                !(call instanceof JavaFieldAccess)
                    && forbidden.contains(call.getName())
                    && !call.getTargetOwner().getPackageName().startsWith("io.temporal"));

    noClasses()
        .that()
        .resideInAnyPackage(PURE)
        .should()
        .accessTargetWhere(nondeterministic)
        // The one that Workflow.newRandom gives is the same at every replay.
        .orShould()
        .callConstructorWhere(target(owner(assignableTo(Random.class))))
        .check(PRODUCT);
  }
}
