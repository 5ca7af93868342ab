openapi: 3.1.0
info:
  title: Berth's local API
  version: "1"
  description: >-
    HTTP on a node's Unix socket, /run/berth/berth.sock. The kernel says who calls, so a request
    carries no credentials. reference/api.md describes frames, and operating/security.md who may do what.
  license: {name: Apache License 2.0, identifier: Apache-2.0}
servers:
  - url: http://localhost
security: []

paths:
  /v1/containers:
    post:
      operationId: launch
      summary: Launches a job, and answers once it runs or is queued
      parameters:
        - {$ref: "#/components/parameters/RegistryAuth"}
        - {name: attach, in: query, schema: {type: boolean}, description: "Keep its output until it has been read."}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/Spec"}}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listContainers
      summary: The caller's containers, or for root everyone's
      parameters:
        - {name: all, in: query, schema: {type: boolean}, description: "Those that are gone too."}
        - {name: array, in: query, schema: {type: string}, description: "That array's tasks, in place of jobs and arrays."}
        - {name: name, in: query, schema: {type: string}, description: "A pattern, with * and ?."}
        - {name: user, in: query, schema: {type: string}, description: "Whom they run as."}
        - {name: state, in: query, schema: {type: string}, description: "States, with commas between them."}
        - {name: limit, in: query, schema: {type: integer}, description: "Only so many of the latest in each state."}
      responses:
        "200":
          description: Statuses
          content:
            application/json: {schema: {type: array, items: {$ref: "berth.schema.json#/$defs/Status"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/containers/{id}:
    parameters: [{$ref: "#/components/parameters/Container"}]
    get:
      operationId: getContainer
      summary: One container
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: resize
      summary: Changes a running job's limits
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/ResizeRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: destroy
      summary: Destroys it, and answers once it is gone or stuck
      parameters:
        - {$ref: "#/components/parameters/Grace"}
        - {name: exact, in: query, schema: {type: boolean}, description: "The id is no name or prefix."}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/containers/{id}/wait:
    parameters: [{$ref: "#/components/parameters/Container"}]
    get:
      operationId: wait
      summary: Answers once it is gone
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/containers/{id}/logs:
    parameters: [{$ref: "#/components/parameters/Container"}]
    get:
      operationId: logs
      summary: The job's output
      parameters:
        - {name: attach, in: query, schema: {type: boolean}, description: "This is the reader that the launch announced."}
        - {$ref: "#/components/parameters/Follow"}
        - {$ref: "#/components/parameters/Stream"}
        - {$ref: "#/components/parameters/Frames"}
        - {$ref: "#/components/parameters/From"}
        - {$ref: "#/components/parameters/Tail"}
        - {$ref: "#/components/parameters/Bytes"}
        - {$ref: "#/components/parameters/Since"}
        - {$ref: "#/components/parameters/Timestamps"}
      responses:
        "200": {$ref: "#/components/responses/Logs"}
        default: {$ref: "#/components/responses/Error"}
  /v1/containers/{id}/use:
    parameters: [{$ref: "#/components/parameters/Container"}]
    get:
      operationId: use
      summary: What the job has used since it began, or since the worker did
      responses:
        "200": {$ref: "#/components/responses/Series"}
        default: {$ref: "#/components/responses/Error"}
  /v1/containers/{id}/tasks:
    parameters: [{$ref: "#/components/parameters/Container"}]
    get:
      operationId: tasks
      summary: The states of an array's tasks
      responses:
        "200": {$ref: "#/components/responses/Tasks"}
        default: {$ref: "#/components/responses/Error"}
  /v1/containers/{id}/room:
    parameters: [{$ref: "#/components/parameters/Container"}]
    get:
      operationId: room
      summary: The other nodes that have room for a job which waits for room here
      responses:
        "200":
          description: Their names
          content:
            application/json: {schema: {type: array, items: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/containers/{id}/kill:
    parameters: [{$ref: "#/components/parameters/Container"}]
    post:
      operationId: kill
      summary: Sends a signal to a running job
      parameters:
        - {name: signal, in: query, schema: {type: string}, description: "Its name or number; TERM if left out."}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/containers/{id}/update:
    parameters: [{$ref: "#/components/parameters/Container"}]
    post:
      operationId: update
      summary: Changes the time limit, priority or hold of a job or an array
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/UpdateRequest"}}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/containers/{id}/rerun:
    parameters: [{$ref: "#/components/parameters/Container"}]
    post:
      operationId: rerun
      summary: Launches it again, with the fields of the body in place of its own
      parameters:
        - {$ref: "#/components/parameters/RegistryAuth"}
        - {name: failed, in: query, schema: {type: boolean}, description: "Only the tasks that failed or never started."}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/Spec"}}}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/containers/{id}/exec:
    parameters: [{$ref: "#/components/parameters/Container"}]
    post:
      operationId: exec
      summary: Runs a command inside a job
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/ExecRequest"}}}
      responses:
        "200":
          description: Frames, from the session to the exit status
          content:
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Error"}
  /v1/containers/{id}/input:
    parameters: [{$ref: "#/components/parameters/Container"}]
    post:
      operationId: feedJob
      summary: Writes the body to the job's stdin
      parameters:
        - {$ref: "#/components/parameters/Size"}
        - {$ref: "#/components/parameters/End"}
      requestBody: {content: {application/octet-stream: {}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/execs/{session}/input:
    parameters: [{name: session, in: path, required: true, schema: {type: string}}]
    post:
      operationId: feedExec
      summary: Writes the body to an exec's stdin
      parameters:
        - {$ref: "#/components/parameters/Size"}
        - {$ref: "#/components/parameters/End"}
      requestBody: {content: {application/octet-stream: {}}}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/queue:
    get:
      operationId: queue
      summary: Everyone's running and waiting jobs, in order
      parameters:
        - {$ref: "#/components/parameters/Waiting"}
      responses:
        "200":
          description: Jobs
          content:
            application/json: {schema: {type: array, items: {$ref: "berth.schema.json#/$defs/QueueEntry"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/usage:
    get:
      operationId: usage
      summary: What each user's jobs have held
      parameters:
        - {name: since, in: query, schema: {type: string}, description: "A time, or a duration ago."}
        - {name: until, in: query, schema: {type: string}, description: "A time, or a duration ago."}
        - {name: by, in: query, schema: {enum: [day, week, month]}, description: "A row for each such period."}
      responses:
        "200":
          description: Rows
          content:
            application/json: {schema: {type: array, items: {$ref: "berth.schema.json#/$defs/UserUsage"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/load:
    get:
      operationId: load
      summary: What each running job uses now
      responses:
        "200":
          description: Loads
          content:
            application/json: {schema: {type: array, items: {$ref: "berth.schema.json#/$defs/JobLoad"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/pools:
    get:
      operationId: listPools
      summary: The warm pools
      responses:
        "200":
          description: Pools
          content:
            application/json: {schema: {type: array, items: {$ref: "berth.schema.json#/$defs/PoolStatus"}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: applyPool
      summary: Creates or changes the pool that the body names
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/Pool"}}}
      responses:
        "200": {$ref: "#/components/responses/Pool"}
        default: {$ref: "#/components/responses/Error"}
  /v1/pools/{name}:
    parameters: [{name: name, in: path, required: true, schema: {$ref: "berth.schema.json#/$defs/Name"}}]
    get:
      operationId: getPool
      summary: One pool
      responses:
        "200": {$ref: "#/components/responses/Pool"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putPool
      summary: Creates or changes a pool
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/Pool"}}}
      responses:
        "200": {$ref: "#/components/responses/Pool"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: removePool
      summary: Removes a pool, and answers once its idle members are gone
      responses:
        "200": {$ref: "#/components/responses/Pool"}
        default: {$ref: "#/components/responses/Error"}
  /v1/images:
    get:
      operationId: listImages
      summary: The caller's own images, and then the shared ones
      responses:
        "200": {$ref: "#/components/responses/Images"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: removeImage
      summary: Forgets an image
      parameters:
        - {$ref: "#/components/parameters/Image"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/images/shared:
    put:
      operationId: shareImage
      summary: Lets every user run one of root's images
      parameters:
        - {$ref: "#/components/parameters/Image"}
      responses:
        "200":
          description: The image
          content:
            application/json: {schema: {$ref: "berth.schema.json#/$defs/ImageStatus"}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: unshareImage
      summary: Ends that
      parameters:
        - {$ref: "#/components/parameters/Image"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/images/pull:
    post:
      operationId: pullImage
      summary: Pulls an image
      parameters:
        - {$ref: "#/components/parameters/Image"}
        - {$ref: "#/components/parameters/RegistryAuth"}
        - {$ref: "#/components/parameters/Frames"}
      responses:
        "200":
          description: The image, or frames of progress that end with it
          content:
            application/json: {schema: {$ref: "berth.schema.json#/$defs/ImageStatus"}}
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Error"}
  /v1/images/import:
    post:
      operationId: importImages
      summary: Imports the archive in the body
      parameters:
        - {name: name, in: query, schema: {type: string}, description: "In place of the archive's own."}
      requestBody: {content: {application/octet-stream: {}}}
      responses:
        "200": {$ref: "#/components/responses/Images"}
        default: {$ref: "#/components/responses/Error"}
  /v1/gpus:
    get:
      operationId: listGpus
      summary: The node's GPUs
      responses:
        "200":
          description: GPUs
          content:
            application/json: {schema: {type: array, items: {$ref: "berth.schema.json#/$defs/GpuStatus"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/gpus/{uuid}/drain:
    parameters: [{name: uuid, in: path, required: true, schema: {type: string}, description: Or its start.}]
    put:
      operationId: drainGpu
      summary: Takes a GPU out of service
      parameters:
        - {$ref: "#/components/parameters/Reason"}
      responses:
        "200": {$ref: "#/components/responses/Gpu"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: undrainGpu
      summary: Puts it back
      responses:
        "200": {$ref: "#/components/responses/Gpu"}
        default: {$ref: "#/components/responses/Error"}
  /v1/node:
    get:
      operationId: getNode
      summary: This node
      responses:
        "200": {$ref: "#/components/responses/Node"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: stopNode
      summary: Stops the worker
      parameters:
        - {name: force, in: query, schema: {type: boolean}, description: "Destroy the jobs first."}
        - {name: keep, in: query, schema: {type: boolean}, description: "Leave the jobs and the queue to the next worker."}
      responses:
        "200": {$ref: "#/components/responses/Node"}
        default: {$ref: "#/components/responses/Error"}
  /v1/node/settings:
    get:
      operationId: settings
      summary: What the worker was started with, for root
      responses:
        "200":
          description: Each setting as text, and a digest of each of the configuration file's lists
          content:
            application/json: {schema: {type: object, additionalProperties: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/node/restart:
    post:
      operationId: restartNode
      summary: Replaces the worker, and keeps its jobs and queue
      responses:
        "200": {$ref: "#/components/responses/Node"}
        default: {$ref: "#/components/responses/Error"}
  /v1/node/drain:
    put:
      operationId: drainNode
      summary: Takes the node out of service
      parameters:
        - {$ref: "#/components/parameters/Reason"}
        - {name: wait, in: query, schema: {type: boolean}, description: "Answer once no job runs."}
        - {name: at, in: query, schema: {type: string}, description: "A time, or a duration from now, at which to begin."}
      responses:
        "200": {$ref: "#/components/responses/Node"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: undrainNode
      summary: Puts it back
      responses:
        "200": {$ref: "#/components/responses/Node"}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes:
    get:
      operationId: listNodes
      summary: The cluster's nodes
      responses:
        "200":
          description: Nodes
          content:
            application/json:
              schema:
                type: array
                items:
                  allOf: [{$ref: "berth.schema.json#/$defs/NodeStatus"}]
                  required: [state]
                  properties: {state: {enum: [ready, drained, stopped, lost]}}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/containers/{id}:
    parameters: [{$ref: "#/components/parameters/Node"}, {$ref: "#/components/parameters/Container"}]
    get:
      operationId: getRemoteContainer
      summary: One container of any node
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: destroyRemote
      summary: Destroys it, and answers once it is gone or stuck
      parameters:
        - {$ref: "#/components/parameters/Grace"}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/containers/{id}/wait:
    parameters: [{$ref: "#/components/parameters/Node"}, {$ref: "#/components/parameters/Container"}]
    get:
      operationId: waitRemote
      summary: Answers once it is gone
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/containers/{id}/use:
    parameters: [{$ref: "#/components/parameters/Node"}, {$ref: "#/components/parameters/Container"}]
    get:
      operationId: useOnNode
      summary: What another node's job has used
      responses:
        "200": {$ref: "#/components/responses/Series"}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/containers/{id}/tasks:
    parameters: [{$ref: "#/components/parameters/Node"}, {$ref: "#/components/parameters/Container"}]
    get:
      operationId: tasksOnNode
      summary: The states of the tasks of another node's array
      responses:
        "200": {$ref: "#/components/responses/Tasks"}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/containers/{id}/logs:
    parameters: [{$ref: "#/components/parameters/Node"}, {$ref: "#/components/parameters/Container"}]
    get:
      operationId: remoteLogs
      summary: The job's output
      parameters:
        - {$ref: "#/components/parameters/Follow"}
        - {$ref: "#/components/parameters/Stream"}
        - {$ref: "#/components/parameters/Frames"}
        - {$ref: "#/components/parameters/From"}
        - {$ref: "#/components/parameters/Tail"}
        - {$ref: "#/components/parameters/Bytes"}
        - {$ref: "#/components/parameters/Since"}
        - {$ref: "#/components/parameters/Timestamps"}
      responses:
        "200": {$ref: "#/components/responses/Logs"}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}/drain:
    parameters: [{$ref: "#/components/parameters/Node"}]
    put:
      operationId: drainRemote
      summary: Takes any node out of service, for root
      parameters:
        - {$ref: "#/components/parameters/Reason"}
        - {name: wait, in: query, schema: {type: boolean}, description: "Answer once no job runs."}
        - {name: at, in: query, schema: {type: string}, description: "A time, or a duration from now, at which to begin."}
      responses:
        "200": {$ref: "#/components/responses/Node"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: undrainRemote
      summary: Puts it back
      responses:
        "200": {$ref: "#/components/responses/Node"}
        default: {$ref: "#/components/responses/Error"}
  /v1/cluster/containers:
    get:
      operationId: surveyContainers
      summary: As /v1/containers, on every node and in the cluster's queue
      parameters:
        - {name: all, in: query, schema: {type: boolean}, description: "Those that are gone too."}
        - {name: array, in: query, schema: {type: string}, description: "That array's tasks, in place of jobs and arrays."}
        - {name: name, in: query, schema: {type: string}, description: "A pattern, with * and ?."}
        - {name: user, in: query, schema: {type: string}, description: "Whom they run as."}
        - {name: state, in: query, schema: {type: string}, description: "States, with commas between them."}
        - {name: limit, in: query, schema: {type: integer}, description: "Only so many of the latest in each state."}
        - {$ref: "#/components/parameters/OneNode"}
      responses:
        "200":
          description: What was gathered
          content:
            application/json:
              schema:
                allOf: [{$ref: "berth.schema.json#/$defs/Survey"}]
                properties: {items: {items: {$ref: "berth.schema.json#/$defs/Status"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/cluster/containers/{id}:
    parameters: [{$ref: "#/components/parameters/Container"}]
    get:
      operationId: locate
      summary: Finds a job anywhere in the cluster
      responses:
        "200":
          description: Where it is
          content:
            application/json: {schema: {$ref: "berth.schema.json#/$defs/Location"}}
        default: {$ref: "#/components/responses/Error"}
  /v1/cluster/queue:
    get:
      operationId: surveyQueue
      summary: As /v1/queue, on every node and in the cluster's queue
      parameters:
        - {$ref: "#/components/parameters/Waiting"}
        - {$ref: "#/components/parameters/OneNode"}
      responses:
        "200":
          description: What was gathered
          content:
            application/json:
              schema:
                allOf: [{$ref: "berth.schema.json#/$defs/Survey"}]
                properties: {items: {items: {$ref: "berth.schema.json#/$defs/QueueEntry"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/cluster/usage:
    get:
      operationId: surveyUsage
      summary: As /v1/usage, added up over every node
      parameters:
        - {name: since, in: query, schema: {type: string}, description: "A time, or a duration ago."}
        - {name: until, in: query, schema: {type: string}, description: "A time, or a duration ago."}
        - {name: by, in: query, schema: {enum: [day, week, month]}, description: "A row for each such period."}
        - {$ref: "#/components/parameters/OneNode"}
      responses:
        "200":
          description: What was gathered
          content:
            application/json:
              schema:
                allOf: [{$ref: "berth.schema.json#/$defs/Survey"}]
                properties: {items: {items: {$ref: "berth.schema.json#/$defs/UserUsage"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/cluster/gpus:
    get:
      operationId: surveyGpus
      summary: As /v1/gpus, on every node
      parameters:
        - {name: use, in: query, schema: {type: boolean}, description: "With each GPU's use in the last half hour."}
        - {$ref: "#/components/parameters/OneNode"}
      responses:
        "200":
          description: What was gathered
          content:
            application/json:
              schema:
                allOf: [{$ref: "berth.schema.json#/$defs/Survey"}]
                properties:
                  items:
                    items:
                      type: object
                      required: [node, gpu, use]
                      properties:
                        node: {type: string}
                        gpu: {$ref: "berth.schema.json#/$defs/GpuStatus"}
                        use: {type: [object, "null"], description: "As the answer of /v1/containers/{id}/use."}
        default: {$ref: "#/components/responses/Error"}
  /v1/stuck:
    get:
      operationId: listStuck
      summary: Other nodes' containers whose destroy is stuck
      responses:
        "200":
          description: Where they are
          content:
            application/json: {schema: {type: array, items: {$ref: "berth.schema.json#/$defs/Member"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs:
    post:
      operationId: startRun
      summary: Starts a job in the cluster, and answers once it is placed, waits or has ended
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/Spec"}}}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /v1/gangs:
    post:
      operationId: startGang
      summary: Starts a gang, and answers likewise
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/GangSpec"}}}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /v1/runs/{id}:
    parameters: [{name: id, in: path, required: true, schema: {$ref: "berth.schema.json#/$defs/Name"}}]
    get:
      operationId: getRun
      summary: A job or a gang of the cluster
      parameters:
        - {name: until, in: query, schema: {enum: [placed, ended]}, description: "Answer only then."}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: cancelRun
      summary: Cancels it, and answers once it is placed or has ended
      parameters:
        - {name: grace, in: query, schema: {$ref: "berth.schema.json#/$defs/Span"}, description: "For an array's tasks, in place of the spec's."}
      responses:
        "200": {$ref: "#/components/responses/Run"}
        default: {$ref: "#/components/responses/Error"}
  /v1/ping:
    get:
      operationId: ping
      summary: Answers at once, unless the worker hangs
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /v1/gpus/{uuid}/reset:
    parameters: [{name: uuid, in: path, required: true, schema: {type: string}, description: "Or its start, or its index."}]
    post:
      operationId: resetGpu
      summary: Drains a GPU and starts its Repair, which has ended when the GPU has no `repair`
      responses:
        "200": {$ref: "#/components/responses/Gpu"}
        default: {$ref: "#/components/responses/Error"}
  /v1/doctor:
    get:
      operationId: doctor
      summary: Checks the node, tries a real job, and compares the kernel with the ledger
      responses:
        "200":
          description: Findings
          content:
            application/json: {schema: {type: array, items: {$ref: "berth.schema.json#/$defs/Finding"}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/cluster:
    get:
      operationId: getCluster
      summary: This node's place in a cluster that it has made or joined
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: initCluster
      summary: Makes this node's Temporal a cluster's, and restarts the worker; for root
      parameters:
        - {name: address, in: query, schema: {type: string}, description: "HOST or HOST:PORT, where other nodes reach this one."}
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: leaveCluster
      summary: Leaves the cluster, and restarts the worker; for root
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        default: {$ref: "#/components/responses/Error"}
  /v1/cluster/tokens:
    post:
      operationId: createToken
      summary: A token that lets one node join; for root on the first node
      parameters:
        - {name: ttl, in: query, schema: {type: string}, description: "How long it is good; an hour if not given."}
      responses:
        "200":
          description: The token
          content:
            application/json:
              schema:
                type: object
                required: [token]
                properties: {token: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/cluster/join:
    post:
      operationId: joinCluster
      summary: Joins a cluster, and restarts the worker; for root
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [token], properties: {token: {type: string}}}}}
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        default: {$ref: "#/components/responses/Error"}
  /v1/cluster/clients/{name}:
    parameters: [{name: name, in: path, required: true, schema: {$ref: "berth.schema.json#/$defs/Name"}}]
    put:
      operationId: certifyClient
      summary: Credentials for a Temporal client, in place of any earlier ones; for root on the first node
      responses:
        "200":
          description: Each in PEM
          content:
            application/json:
              schema:
                type: object
                required: [key, certificate, authority]
                properties: {key: {type: string}, certificate: {type: string}, authority: {type: string}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: revokeClient
      summary: Shuts a client out; for root on the first node
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        default: {$ref: "#/components/responses/Error"}
  /v1/nodes/{node}:
    parameters: [{$ref: "#/components/parameters/Node"}]
    delete:
      operationId: removeNode
      summary: Shuts a node out, and ends its record; for root
      responses:
        "200": {$ref: "#/components/responses/Cluster"}
        default: {$ref: "#/components/responses/Error"}
  /v1/dashboard:
    post:
      operationId: openDashboard
      summary: The dashboard's address, with a new token that stands for the caller
      responses:
        "200":
          description: The address
          content:
            application/json:
              schema:
                type: object
                required: [url, expiresAt]
                properties: {url: {type: string}, expiresAt: {type: string, format: date-time}}
        default: {$ref: "#/components/responses/Error"}
  /v1/ui:
    get:
      operationId: ui
      summary: The Temporal UI's address, for root
      parameters:
        - {name: workflow, in: query, schema: {type: string}, description: "That workflow's page, in place of the stuck destroys."}
      responses:
        "200":
          description: The address
          content:
            application/json: {schema: {type: object, required: [url], properties: {url: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      operationId: metrics
      summary: The node's metrics
      responses:
        "200":
          description: Prometheus text
          content:
            text/plain: {}
        default: {$ref: "#/components/responses/Error"}

components:
  parameters:
    Container: {name: id, in: path, required: true, schema: {type: string}, description: "An id, its start, or a name."}
    Image: {name: name, in: query, required: true, schema: {type: string}, description: An image's reference.}
    Reason: {name: reason, in: query, schema: {type: string, maxLength: 500}}
    Size: {name: size, in: query, schema: {type: string}, description: "The terminal's new size, like 24x80."}
    End: {name: end, in: query, schema: {type: boolean}, description: End the input after the body.}
    Grace: {name: grace, in: query, schema: {$ref: "berth.schema.json#/$defs/Span"}, description: "In place of the spec's."}
    Follow: {name: follow, in: query, schema: {type: boolean}, description: "Go on until it is gone."}
    Stream: {name: stream, in: query, schema: {enum: [stdout, stderr]}, description: "Only this one."}
    Frames: {name: frames, in: query, schema: {type: boolean}, description: "Answer in frames."}
    From: {name: from, in: query, schema: {type: string}, description: "A cursor from an earlier frame."}
    Tail: {name: tail, in: query, schema: {type: integer}, description: "Only so many of the last lines."}
    Bytes: {name: bytes, in: query, schema: {type: integer}, description: "At most so many of the last bytes."}
    Waiting: {name: limit, in: query, schema: {type: integer}, description: "Of the jobs that wait in each queue, only so many."}
    Since: {name: since, in: query, schema: {type: string}, description: "A time, or a duration ago."}
    Timestamps: {name: timestamps, in: query, schema: {type: boolean}, description: "Begin each line with its time."}
    Node: {name: node, in: path, required: true, schema: {$ref: "berth.schema.json#/$defs/Name"}}
    OneNode: {name: node, in: query, schema: {$ref: "berth.schema.json#/$defs/Name"}, description: "Ask only this node."}
    RegistryAuth:
      name: Berth-Registry-Auth
      in: header
      schema: {type: string}
      description: 'Base64 of {"username": …, "secret": …}.'
  responses:
    Status:
      description: The container
      content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/Status"}}}
    Logs:
      description: Text, or frames
      content: {text/plain: {}, application/octet-stream: {}}
    Series:
      description: Figures over time, oldest first
      content:
        application/json:
          schema:
            type: object
            required: [at, figures]
            properties:
              at: {type: array, items: {type: integer}, description: "In seconds since 1970."}
              figures:
                type: object
                description: "A value for each time, or -1. A figure that was never measured is left out."
                propertyNames: {enum: [gpuPercent, gpuMemoryBytes, cpuPercent, memoryBytes]}
                additionalProperties: {type: array, items: {type: integer}}
    Tasks:
      description: The indices in each state, as in 3,7-9
      content:
        application/json:
          schema:
            type: object
            required: [waiting, running, succeeded, failed, cancelled]
            additionalProperties: {type: string}
    Run:
      description: The job or the gang
      content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/RunStatus"}}}
    Pool:
      description: The pool
      content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/PoolStatus"}}}
    Gpu:
      description: The GPU
      content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/GpuStatus"}}}
    Node:
      description: The node
      content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/NodeStatus"}}}
    Cluster:
      description: The node's place in a cluster. Only the first node lists nodes and clients.
      content:
        application/json:
          schema:
            type: object
            required: [address, first, certificateExpiresAt, nodes, clients]
            properties:
              address: {type: [string, "null"], description: "The first node's."}
              first: {type: boolean}
              certificateExpiresAt: {type: [string, "null"], format: date-time}
              nodes: {type: array, items: {type: string}}
              clients: {type: array, items: {type: string}}
    Images:
      description: Images
      content: {application/json: {schema: {type: array, items: {$ref: "berth.schema.json#/$defs/ImageStatus"}}}}
    Done:
      description: An empty object
      content: {application/json: {schema: {type: object}}}
    Error:
      description: An error, whose kind says what to do next
      content: {application/json: {schema: {$ref: "berth.schema.json#/$defs/ApiError"}}}
