@import dev.berth.model.*
@import dev.berth.worker.dashboard.*
@param JobsPage page
@param Visit visit
<div class="heading">
  <h1>Jobs</h1>
  <form action="/jobs" role="search">
    <input type="search" name="name" value="${visit.parameter("name", "")}" placeholder="Name, as in train*" aria-label="Name">
    <select name="state" aria-label="State">
      <option value="">any state</option>
      @for(var state : State.values())
        <option selected="${state.toString().equals(visit.parameter("state", ""))}">${state.toString()}</option>
      @endfor
    </select>
    <button>Filter</button>
  </form>
</div>
@if(page.jobs().items().isEmpty())
  <p class="card empty">No jobs to show. <code>berth run</code> starts one.</p>
@endif
@for(var group : page.groups().entrySet())
  !{var jobs = group.getValue();}
  @if(!jobs.isEmpty())
    <section>
      <div class="heading"><h2>${group.getKey()}</h2></div>
      <div class="card">
        <table class="jobs">
          <thead><tr><th>State</th><th>Job</th><th>User</th><th>Resources</th><th>Time</th><th>Note</th></tr></thead>
          <tbody>
            @for(var job : jobs)
              <tr>
                <td>@template.state(JobWords.state(job))</td>
                <td>
                  @template.name(job.id(), job.name(), job.node(), true)
                  <small>${job.name() == null ? "" : job.id()} ${page.jobs().cluster() ? job.node() : ""}</small>
                </td>
                <td>${job.user()}</td>
                <td>${JobWords.resources(job)}</td>
                <td>${JobWords.time(job)}</td>
                <td>${JobWords.note(job)}</td>
              </tr>
            @endfor
          </tbody>
        </table>
        @if(jobs.size() >= JobsPage.MOST_ROWS)
          <p class="more">Only the latest ${JobsPage.MOST_ROWS} are shown. Filter them, or run <code>berth ps --all</code>.</p>
        @endif
      </div>
    </section>
  @endif
@endfor
