package dev.berth.gpu;

import com.sun.jna.LastErrorException;
import dev.berth.linux.Device;
import dev.berth.linux.Directories;
import dev.berth.linux.Libc;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.slf4j.LoggerFactory;

/**
 * One node's loop devices, on a kernel that other nodes may share.
 *
 * <p>The kernel gives each number to one caller, but does not remember who that was. So a node
 * first reserves the number with a link in /dev, such as {@code berth-loops/600000 ->
 * OWNER_0_INODE} for its device 0. Other nodes see the link, a full disk does not prevent it, and a
 * reboot removes it along with the device. A crash can leave:
 *
 * <ul>
 *   <li>a reservation with no device, which the next worker drops;
 *   <li>a device whose reservation lacks the inode, which the next worker keeps.
 * </ul>
 */
final class LoopDevices {
  private static final Path RESERVATIONS = Path.of("/dev/berth-loops");
  private static final long LOOP_CTL_ADD = 0x4C80;
  private static final long LOOP_CTL_REMOVE = 0x4C81;
  private static final int EEXIST = 17;
  private static final int EINVAL = 22;
  private static final int MINORS = 1 << 20;

  /** Far above the numbers that losetup hands out. */
  private static final int LOWEST = 1024;

  private final String owner;
  private final Map<Integer, Integer> numbers = new HashMap<>();

  /** Finds the devices that earlier workers made for this owner. */
  LoopDevices(String owner) throws IOException {
    this.owner = owner + "_";
    for (Path reservation : Directories.list(Files.createDirectories(RESERVATIONS))) {
      String text = read(reservation);
      if (!text.startsWith(this.owner)) {
        continue;
      }
      String name = reservation.getFileName().toString();
      String[] fields = text.substring(this.owner.length()).split("_", -1);
      // The inode tells our device from a later one with the same number.
      if (name.matches("\\d+")
          && exists(Integer.parseInt(name))
          && (fields.length == 1 || fields[1].equals(inode(Integer.parseInt(name))))) {
        numbers.put(Integer.valueOf(fields[0]), Integer.valueOf(name));
      } else {
        Files.delete(reservation);
      }
    }
  }

  /** Takes over a device that is known to be this node's, unless it is gone or reserved. */
  void adopt(int index, int number) throws IOException {
    if (!numbers.containsKey(index) && exists(number) && reserve(index, number)) {
      confirm(index, number);
    }
  }

  /** The path of the device with this index, which is made if the node has none. */
  String path(int index) throws IOException {
    try {
      Integer known = numbers.get(index);
      int number = known == null ? create(index) : known;
      // A container's /dev does not follow the kernel.
      if (!Files.exists(node(number))) {
        String minor = Files.readString(sysfs(number).resolve("dev")).strip().replace("7:", "");
        Libc.mknod(
            node(number).toString(),
            0x6000 | 0b110_000_000,
            Device.number(7, Long.parseLong(minor)));
      }
      return node(number).toString();
    } catch (LastErrorException e) {
      throw Libc.failure("simulated GPUs need loop devices, and one cannot be created", e);
    }
  }

  /** A device that is still open stays, and so does the reservation on it. */
  void removeAll() {
    for (int number : numbers.values()) {
      try {
        if (exists(number)) {
          control(LOOP_CTL_REMOVE, number);
        }
        Files.deleteIfExists(node(number));
        Files.deleteIfExists(reservationOn(number));
      } catch (IOException | LastErrorException e) {
        LoggerFactory.getLogger(LoopDevices.class)
            .warn("cannot remove {}: {}", node(number), e.getMessage());
      }
    }
    numbers.clear();
  }

  private int create(int index) throws IOException {
    int limit = MINORS;
    while (true) {
      int number = ThreadLocalRandom.current().nextInt(limit / 2, limit);
      if (exists(number) || !reserve(index, number)) {
        continue;
      }
      try {
        control(LOOP_CTL_ADD, number);
        confirm(index, number);
        return number;
      } catch (LastErrorException e) {
        Files.delete(reservationOn(number));
        if (e.getErrorCode() == EINVAL && limit / 2 > LOWEST) {
          // A kernel that keeps minors for partitions has room for fewer devices.
          limit /= 2;
        } else if (e.getErrorCode() != EEXIST) {
          throw e;
        }
      }
    }
  }

  private boolean reserve(int index, int number) throws IOException {
    try {
      Files.createSymbolicLink(reservationOn(number), Path.of(owner + index));
      return true;
    } catch (FileAlreadyExistsException e) {
      return false;
    }
  }

  private void confirm(int index, int number) throws IOException {
    Path draft = RESERVATIONS.resolve(owner + "new");
    Files.createSymbolicLink(draft, Path.of(owner + index + "_" + inode(number)));
    Files.move(draft, reservationOn(number), StandardCopyOption.ATOMIC_MOVE);
    numbers.put(index, number);
  }

  private static String read(Path reservation) throws IOException {
    try {
      return Files.readSymbolicLink(reservation).toString();
    } catch (NoSuchFileException removedByItsOwner) {
      return "";
    }
  }

  private static void control(long request, int number) {
    int control = Libc.open("/dev/loop-control", Libc.O_RDWR | Libc.O_CLOEXEC);
    try {
      Libc.ioctl(control, request, number);
    } finally {
      Libc.close(control);
    }
  }

  private static boolean exists(int number) {
    return Files.exists(sysfs(number));
  }

  private static String inode(int number) throws IOException {
    return Files.getAttribute(sysfs(number), "unix:ino").toString();
  }

  private static Path sysfs(int number) {
    return Path.of("/sys/block/loop" + number);
  }

  private static Path node(int number) {
    return Path.of("/dev/loop" + number);
  }

  private static Path reservationOn(int number) {
    return RESERVATIONS.resolve(Integer.toString(number));
  }
}
