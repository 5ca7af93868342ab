package dev.berth.gpu;

import static java.util.stream.Collectors.toSet;

import dev.berth.ledger.Attempt;
import dev.berth.ledger.Edits;
import dev.berth.ledger.Ledger;
import dev.berth.ledger.Role;
import dev.berth.model.Spec;
import dev.berth.step.TracelessStep;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * Gives each job on the host's network a rendezvous port of its own, in place of PyTorch's 29500. A
 * port is taken only while a live container's record names it.
 */
public final class PortStep implements TracelessStep {
  private static final String NAME = "port";

  /** torchrun reads only the first. Scripts that start their own workers read the second. */
  private static final List<String> VARIABLES = List.of("PET_MASTER_PORT", "MASTER_PORT");

  // Above PyTorch's defaults, and below the ports that the kernel hands out.
  private static final int FIRST = 29_600;
  private static final int COUNT = 32_768 - FIRST;

  private final Ledger ledger;

  public PortStep(Ledger ledger) {
    this.ledger = ledger;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public List<String> needs() {
    return List.of();
  }

  @Override
  public boolean appliesTo(Spec spec) {
    // A claim has its member's, unless it is to lead a gang.
    return spec.network() != Spec.Network.NONE
        && (spec.pool() == null || spec.env().containsKey("NNODES"));
  }

  @Override
  public boolean serves(Role role) {
    return true;
  }

  @Override
  public boolean onlyNotes(Attempt attempt) {
    return true;
  }

  @Override
  public void apply(Attempt attempt) {
    ledger.note(
        attempt.id(), now -> now.edits().containsKey(NAME) ? now : now.withEdits(NAME, edits(now)));
  }

  private Edits edits(Attempt attempt) {
    Map<String, String> own = attempt.spec().env();
    Map<String, String> env = new TreeMap<>();
    VARIABLES.stream()
        .map(own::get)
        .filter(Objects::nonNull)
        .findFirst()
        .or(() -> freePort(attempt.id()))
        .ifPresent(port -> VARIABLES.forEach(name -> env.put(name, own.getOrDefault(name, port))));
    return new Edits(List.of(), List.of(), env);
  }

  private Optional<String> freePort(String id) {
    Set<String> taken =
        ledger.live().stream()
            .map(other -> other.edits().get(name()))
            .filter(Objects::nonNull)
            .flatMap(edits -> edits.env().values().stream())
            .collect(toSet());
    return IntStream.range(0, COUNT)
        .mapToObj(
            offset -> Integer.toString(FIRST + Math.floorMod((long) id.hashCode() + offset, COUNT)))
        .filter(port -> !taken.contains(port) && canListen(Integer.parseInt(port)))
        .findFirst();
  }

  private static boolean canListen(int port) {
    // It only binds: a listener that a forked child kept for a moment would be in the job's way.
    try (SocketChannel socket = SocketChannel.open()) {
      socket.setOption(StandardSocketOptions.SO_REUSEADDR, true).bind(new InetSocketAddress(port));
      return true;
    } catch (IOException inUse) {
      return false;
    }
  }

  /** The port that a container was given. */
  public static Optional<String> portOf(Attempt attempt) {
    return Optional.ofNullable(attempt.edits().get(NAME))
        .map(edits -> edits.env().get(VARIABLES.getFirst()));
  }
}
