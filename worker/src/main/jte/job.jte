@import dev.berth.model.*
@import dev.berth.worker.dashboard.*
@param JobPage page
!{var job = page.job();}
!{var run = page.run();}
<div class="heading title">
  <h1>${page.title()}</h1>
  @if(job != null)
    @template.state(JobWords.state(job))
    <p>${JobWords.note(job)}</p>
    @if(job.taskOf() != null)<a href="/jobs/${job.taskOf()}">Its array</a>@endif
  @else
    <p>${run.waiting()}${run.ending() == null || run.ending().error() == null ? null : run.ending().error().message()}</p>
  @endif
  @if(page.stop() != null)
    <button class="danger" popovertarget="stop">Stop…</button>
    <div id="stop" class="card" popover role="dialog" aria-label="Stop this job?">
      <h2>Stop ${page.title()}?</h2>
      <p>It gets its stop signal, and is killed at the end of its grace period.</p>
      <button popovertarget="stop" popovertargetaction="hide" autofocus>Keep it</button>
      <button class="danger" popovertarget="stop" popovertargetaction="hide" data-post="${page.stop()}">Stop it</button>
    </div>
  @endif
</div>
<div class="alerts">
  @if(page.alert() != null)
    @template.alert(page.alert())
  @endif
</div>
<div class="plots">
  @for(var plot : page.plots())
    <figure class="card">
      <figcaption class="reading"><span>${plot.title()}</span><b>${plot.latest()}</b></figcaption>
      @template.plot(plot, "large")
    </figure>
  @endfor
</div>
@if(page.tasks() != null)
  @template.tasks(page.tasks())
@endif
@if(page.log() != null)
  <section>
    <div class="heading"><h2>Log</h2><p>Its end, up to ${LogTail.MOST_LINES} lines. <code>berth logs ${page.id()}</code> has all of it.</p><p class="paused">Paused while you read. Scroll to the end to follow.</p></div>
    <div class="card log" role="log" aria-label="Log" aria-live="off" tabindex="0">@for(var line : page.log())<div>${line}</div>@else<div class="reason">No output.</div>@endfor</div>
  </section>
@endif
@if(job != null)
  @if(!job.earlierAttempts().isEmpty())
    <section>
      <div class="heading"><h2>Attempts</h2></div>
      <div class="card"><table>
        <thead><tr><th>Attempt</th><th>Started</th><th>Outcome</th></tr></thead>
        <tbody>
          @for(var attempt : job.earlierAttempts())
            <tr><td>${attempt.attempt()}</td><td>${attempt.startedAt() == null ? "never" : Times.local(attempt.startedAt()).toString()}</td><td>${attempt.outcome().summary()}</td></tr>
          @endfor
          <tr><td>${job.attempt()}</td><td>${job.startedAt() == null ? "" : Times.local(job.startedAt()).toString()}</td><td>${job.outcome() == null ? job.state().toString() : job.outcome().summary()}</td></tr>
        </tbody>
      </table></div>
    </section>
  @endif
  <div class="columns">
    @template.fields("Details", JobWords.facts(job))
    @template.fields("Request", JobWords.request(job))
  </div>
@elseif(!run.members().isEmpty())
  !{var result = run.ending() == null ? null : run.ending().result();}
  <div class="card"><table>
    <thead><tr><th>Rank</th><th>Node</th><th>Job</th><th>Outcome</th></tr></thead>
    <tbody>
      @for(int rank = 0; rank < run.members().size(); rank++)
        !{var member = run.members().get(rank);}
        !{var outcome = result == null ? null : result.members().get(rank).outcome();}
        <tr><td>${rank}</td><td>${member.node()}</td><td>@template.name(member.id(), null, member.node(), true)</td><td>${outcome == null ? null : outcome.summary()}</td></tr>
      @endfor
    </tbody>
  </table></div>
@endif
