package dev.berth.image.store;

import dev.berth.image.format.Blueprint;
import dev.berth.image.format.Digests;
import dev.berth.image.format.Streams;
import dev.berth.image.layer.Guesses;
import dev.berth.image.layer.LayerWriter;
import dev.berth.image.layer.ReadAhead;
import dev.berth.image.layer.TarReader;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

/**
 * Verifies a layer and adds it to the store. Several layers of an image can be under way at once,
 * but none is added before those below it.
 *
 * @param budget is charged for all that is written
 * @param progress hears of the compressed bytes that are read
 */
record Unpacker(Layout layout, DiskLimit limit, LongConsumer budget, LongConsumer progress) {
  void unpack(Blueprint.Layer layer, Path blob, LayerWriter.Lower lower, Optional<String> origin)
      throws IOException, InterruptedException {
    try {
      unpack(layer, blob, lower, origin, true);
    } catch (Guesses.WrongException _) {
      unpack(layer, blob, lower, origin, false);
    }
  }

  private void unpack(
      Blueprint.Layer layer,
      Path blob,
      LayerWriter.Lower lower,
      Optional<String> origin,
      boolean mayGuess)
      throws IOException, InterruptedException {
    MessageDigest hash = Digests.start();
    AtomicLong read = new AtomicLong();
    AtomicLong size = new AtomicLong();
    try (Layout.Scratch tree = layout.scratch();
        InputStream file =
            Streams.counted(Files.newInputStream(blob), progress.andThen(read::addAndGet));
        InputStream content =
            new ReadAhead(new DigestInputStream(Streams.decompress(file), hash))) {
      boolean isNew = !limit.catalog().hasLayer(layer.id());
      if (isNew) {
        new LayerWriter(tree.path(), lower, budget.andThen(size::addAndGet), limit.reserve())
            .write(new TarReader(content), mayGuess);
      }
      Streams.drain(content, limit.allowance(limit.bytes()));
      Digests.verify("its content", layer.diffId(), Digests.finish(hash));
      lower.await();
      limit.catalog().addLayer(layer.id(), tree.path(), size.get(), origin);
      if (isNew) {
        limit.checkHeld();
      }
    } catch (Guesses.WrongException e) {
      budget.accept(-size.get());
      progress.accept(-read.get());
      throw e;
    }
  }
}
