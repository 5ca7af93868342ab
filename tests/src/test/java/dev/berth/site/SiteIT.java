package dev.berth.site;

import dev.berth.testing.OnHost;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestClassOrder;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * What a site's Temporal adds. The cases share one server and one node, since those are slow to
 * start.
 */
@OnHost
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
@Tag(OnHost.LONG)
final class SiteIT {
  static final Site site = new Site();

  @SuppressWarnings(
      "UnnecessaryMethodReference") // The whole extension would start a node for each group.
  @RegisterExtension
  static final AfterEachCallback leakCheck = site.node::afterEach;

  @BeforeAll
  static void open() throws Exception {
    site.open();
  }

  @AfterAll
  static void close() {
    site.close();
  }

  @Nested
  final class Compose extends ComposeCases {}

  @Nested
  final class Secrets extends SecretCases {}

  @Nested
  final class Answers extends ContractCases {}

  @Nested
  final class Schedulers extends SchedulerCases {}

  /** Last, by when the stranger's launch has been refused. */
  @Nested
  @Order(Integer.MAX_VALUE)
  final class Tls extends TlsCases {}
}
