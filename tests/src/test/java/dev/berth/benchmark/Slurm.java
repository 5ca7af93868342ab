package dev.berth.benchmark;

import static dev.berth.testing.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.image.store.Image;
import dev.berth.model.Ids;
import dev.berth.testing.Shell;
import dev.berth.workflow.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A Slurm cluster of one node that starts every job at once. Its jobs have no root of their own.
 */
final class Slurm extends Peer implements Contender {
  private final int gpus;
  private final String limits;
  private Path programs;

  /** If the node has any GPUs, which are device files with no driver, each job asks for one. */
  Slurm(int gpus) throws IOException {
    this.gpus = gpus;
    limits = " --cpus-per-task 1 --mem " + MEBIBYTES + (gpus == 0 ? "" : " --gres gpu:1");
  }

  @Override
  Map<Entry, Contender> open(Image image) throws Exception {
    programs = image.root().resolve("bin");
    Path libraries = UNPACKED.resolve("usr/lib/" + run("uname -m") + "-linux-gnu");
    environment.put("LD_LIBRARY_PATH", libraries + ":" + libraries.resolve("slurm-wlm"));
    // Its address look-ups fail on a host whose only address is 127.0.0.1.
    Shell.sh(
        "hostname localhost; ip address add 127.0.0.2/8 dev lo; mkdir /run/munge $1/state $1/spool",
        directory);
    for (int gpu = 0; gpu < gpus; gpu++) {
      Shell.sh(
          "cd $1; mknod gpu$2 c 195 $2; echo Name=gpu File=$1/gpu$2 >>gres.conf", directory, gpu);
    }
    write(
        "cgroup.conf",
        """
        CgroupPlugin=cgroup/%s
        ConstrainCores=yes
        ConstrainRAMSpace=yes
        ConstrainDevices=yes
        """
            .formatted(
                Files.exists(Path.of("/sys/fs/cgroup/cgroup.controllers"))
                    ? "v2\nIgnoreSystemd=yes"
                    : "v1"));
    environment.put(
        "SLURM_CONF",
        write(
                "slurm.conf",
                """
                ClusterName=benchmark
                SlurmctldHost=localhost(127.0.0.1)
                SlurmUser=root
                MailProg=/bin/true
                MpiDefault=none
                PluginDir=%2$s/slurm-wlm
                StateSaveLocation=%1$s/state
                SlurmdSpoolDir=%1$s/spool
                SlurmctldPidFile=/run/slurmctld.pid
                SlurmdPidFile=/run/slurmd.pid
                SlurmdParameters=config_overrides
                ProctrackType=proctrack/cgroup
                TaskPlugin=task/cgroup
                SelectType=select/cons_tres
                SelectTypeParameters=CR_Core_Memory
                GresTypes=gpu
                SchedulerParameters=batch_sched_delay=0
                NodeName=localhost NodeAddr=127.0.0.1 CPUs=%3$d RealMemory=1000000 Gres=gpu:%4$d
                PartitionName=all Nodes=localhost Default=YES OverSubscribe=FORCE:2000 State=UP
                """
                    .formatted(
                        directory, libraries, Runtime.getRuntime().availableProcessors(), gpus))
            .toString());
    run("mungekey --create --keyfile munge.key");
    daemon("munged --foreground --force --key-file munge.key --seed-file munge.seed");
    eventually(() -> run("munge --no-input"));
    daemon("slurmctld -D");
    daemon("slurmd -D -d " + find("slurmstepd"));
    eventually(() -> assertThat(run("sinfo --noheader --format %T")).isEqualTo("idle"));
    return Map.of(Entry.SLURM, this);
  }

  @Override
  String version() throws Exception {
    return run("srun --version");
  }

  @Override
  public Job start(List<String> command) throws IOException {
    String id = Ids.random();
    return attached(
        "srun --job-name " + id + limits, fromImage(command), "scancel --signal KILL --name " + id);
  }

  @Override
  public Job park(List<String> command) throws Exception {
    return batch("", command);
  }

  @Override
  public Job array(int tasks) throws Exception {
    batch(" --array 1-" + tasks, TRUE);
    return () -> {
      // "sbatch --wait" looks up to half a minute apart.
      while (!run("squeue --noheader").isEmpty()) {
        Thread.sleep(250);
      }
      return Instant.now();
    };
  }

  private Job batch(String options, List<String> command) throws Exception {
    String script = "PATH=" + programs + " exec " + String.join(" ", fromImage(command));
    return detached("sbatch --output /dev/null" + limits + options, List.of("--wrap", script));
  }

  @Override
  public List<Long> daemons() {
    return daemonIds();
  }

  private List<String> fromImage(List<String> command) {
    List<String> words = new ArrayList<>(command);
    words.set(0, programs.resolve(command.get(0)).toString());
    return words;
  }
}
