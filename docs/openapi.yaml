openapi: 3.1.0
info:
  title: Stoker
  version: "1"
  description: >
    The API of a Stoker server, on the unix socket that `stoker server status` names, to which only the server's
    own user may connect, and on a team's TCP port, where every request needs a token. An administrator acts for a
    user with the header `Stoker-As: NAME`.
    JSON strings hold only Unicode, so in arguments, variables and paths, a byte that is not part of
    valid UTF-8 is written as the character U+10FF00 + byte. Later versions may add members to answers.
servers:
  - url: /api/v1
security: [{token: []}, {proof: []}, {pass: []}, {}]

paths:
  /server:
    get:
      operationId: getServer
      summary: Describes the server
      responses:
        "200":
          description: The server
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Server"}
        default: {$ref: "#/components/responses/Error"}

  /server/stop:
    post:
      operationId: stopServer
      summary: Ends the server. Jobs go on
      responses:
        "200":
          description: The server exits after this answer
          content:
            application/json:
              schema: {type: object, properties: {}}
        default: {$ref: "#/components/responses/Error"}

  /server/snapshot:
    post:
      operationId: copyDatabase
      summary: Gives a consistent copy of the database. Only for the server's own account, on the unix socket
      responses:
        "200":
          description: An SQLite file
          content:
            application/vnd.sqlite3: {}
        default: {$ref: "#/components/responses/Error"}

  /clouds:
    get:
      operationId: listClouds
      summary: Asks all clouds at once what they have, giving each a few seconds
      parameters:
        - name: check
          in: query
          description: Also tries out each site's root, commands and container engine, and waits longer
          schema: {type: boolean}
      responses:
        "200":
          description: The clouds
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Cloud"}}
        default: {$ref: "#/components/responses/Error"}

  /clouds/{cloud}/connect:
    parameters:
      - {name: cloud, in: path, required: true, description: The cloud's name, schema: {type: string}}
    post:
      operationId: connectCloud
      summary: Tries each of the cloud's hosts now, and answers when all have worked or failed
      responses:
        "200":
          description: How each host is reached, and whether it was
          content:
            application/json:
              schema:
                type: object
                required: [name, ssh_options, sites]
                properties:
                  name: {type: string}
                  ssh_options: {type: array, items: {type: string}}
                  sites:
                    type: array
                    items:
                      type: object
                      required: [destination, connected, error]
                      properties:
                        destination: {type: [string, "null"], description: For ssh; null for the server's machine}
                        connected: {type: boolean}
                        error: {type: [string, "null"]}
        default: {$ref: "#/components/responses/Error"}

  /gc:
    post:
      operationId: collectGarbage
      summary: Removes the packages, Python environments and old runners that no job uses
      responses:
        "200":
          description: What was removed
          content:
            application/json:
              schema:
                type: object
                required: [packages, environments, runners, bytes, skipped]
                properties:
                  packages: {type: integer}
                  environments: {type: integer}
                  runners: {type: integer}
                  bytes: {type: integer}
                  skipped:
                    type: array
                    description: The sites that could not be cleaned
                    items:
                      type: object
                      required: [cloud, site, reason]
                      properties:
                        cloud: {type: string}
                        site: {type: string}
                        reason: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /packages:
    post:
      operationId: storePackage
      summary: Stores a package, or says which of its blobs to send first
      requestBody:
        required: true
        description: A manifest, as formats.md describes it
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: The package is stored if nothing is missing
          content:
            application/json:
              schema:
                type: object
                required: [id, missing]
                properties:
                  id: {$ref: "#/components/schemas/Hash"}
                  missing: {type: array, items: {$ref: "#/components/schemas/Hash"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}

  /blobs:
    post:
      operationId: storeBlobs
      summary: Stores the contents of files. Post the manifest again afterwards
      requestBody:
        required: true
        description: A bundle. Each blob is the line `HASH SIZE` and then that many bytes
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: How many blobs were stored
          content:
            application/json:
              schema:
                type: object
                required: [stored]
                properties:
                  stored: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}

  /jobs:
    post:
      operationId: submitJob
      summary: Submits a job
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Submission"}
      responses:
        "200":
          description: The answer to a dry run
          content:
            application/json:
              schema: {$ref: "#/components/schemas/DryRun"}
        "201":
          description: The job, which is on disk
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Job"}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listJobs
      summary: Lists the unfinished jobs and the newest others
      parameters:
        - name: limit
          in: query
          description: How many ended jobs
          schema: {type: integer, minimum: 0, default: 20}
        - name: all
          in: query
          description: Lifts the limit
          schema: {type: boolean}
        - name: state
          in: query
          description: Only jobs in these states
          schema: {type: array, items: {$ref: "#/components/schemas/State"}}
        - name: framework
          in: query
          description: Only the jobs in these frameworks
          schema: {type: array, items: {type: integer, minimum: 1}, maxItems: 99}
        - name: frameworks
          in: query
          description: The frameworks themselves, which are otherwise left out
          schema: {type: boolean}
      responses:
        "200":
          description: The jobs, newest first
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Job"}}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}

  /list/jobs:
    get:
      operationId: listPageOfJobs
      summary: Gives up to 256 jobs of what `GET /jobs` gives, whose parameters it shares
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 0, default: 20}}
        - {name: all, in: query, schema: {type: boolean}}
        - {name: state, in: query, schema: {type: array, items: {$ref: "#/components/schemas/State"}}}
        - {name: framework, in: query, schema: {type: array, items: {type: integer, minimum: 1}, maxItems: 99}}
        - {name: frameworks, in: query, schema: {type: boolean}}
        - name: before
          in: query
          description: Only jobs with lower ids. `limit` counts from there
          schema: {type: integer, minimum: 0}
        - name: brief
          in: query
          description: Gives of each job only what a table shows
          schema: {type: boolean}
        - name: abridged
          in: query
          description: >
            Of a state with more than 100 unfinished jobs, gives the 5 oldest and the 5 newest. It does nothing
            beside `framework` or `frameworks`
          schema: {type: boolean}
      responses:
        "200":
          description: The page
          content:
            application/json:
              schema:
                type: object
                required: [jobs, next, omitted, has_older]
                properties:
                  jobs:
                    type: array
                    items: {anyOf: [{$ref: "#/components/schemas/Job"}, {$ref: "#/components/schemas/BriefJob"}]}
                  next: {type: [integer, "null"], description: "The following page's `before`, if there is one"}
                  omitted:
                    type: object
                    description: By state, how many jobs `abridged` leaves out of all pages together
                    additionalProperties: {type: integer}
                  has_older: {type: boolean, description: Whether `limit` has left an ended job out of this page}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: getJob
      summary: Describes a job
      parameters:
        - name: wait
          in: query
          description: Holds the answer back until the job has ended
          schema: {type: boolean}
        - name: uploaded
          in: query
          description: Makes that wait last until the job owes no upload
          schema: {type: boolean}
        - name: until_running
          in: query
          description: Ends that wait once the job is running, as a framework is when it is up
          schema: {type: boolean}
        - name: while_reachable
          in: query
          description: Gives up that wait if the job's site cannot be reached
          schema: {type: boolean}
        - name: estimate
          in: query
          description: Works out `estimated_start`, if the job is queued and time limits tell
          schema: {type: boolean}
      responses:
        "200":
          description: The job, with its spec
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Job", required: [spec, roles, tasks]}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: updateJob
      summary: Changes an unfinished job's timeout or priority
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                timeout: {$ref: "#/components/schemas/Spec/properties/timeout"}
                priority: {$ref: "#/components/schemas/Spec/properties/priority"}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteJob
      summary: Stops a job, then deletes it with its log and events
      parameters:
        - name: outputs
          in: query
          description: Also deletes the files that the job made
          schema: {type: boolean}
      responses:
        "200":
          description: The job is gone, unless that is `deferred`
          content:
            application/json:
              schema:
                type: object
                required: [id, name, kept, shared]
                properties:
                  id: {type: integer}
                  name: {type: string}
                  kept: {type: array, items: {type: string}, description: "The folders that stay, remote ones as HOST:PATH"}
                  shared: {type: boolean, description: Another job uses those folders}
                  deferred:
                    type: string
                    description: Why the job's site cannot be reached. The deletion completes when it can
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/stop:
    parameters:
      - $ref: "#/components/parameters/Job"
    post:
      operationId: stopJob
      summary: Asks a job to stop, and answers at once. An ended job is left as it is
      parameters:
        - name: now
          in: query
          description: Kills it without grace
          schema: {type: boolean}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/upload:
    parameters:
      - $ref: "#/components/parameters/Job"
    post:
      operationId: uploadJob
      summary: Has a job's files uploaded once it has ended, and answers at once. An upload under way begins again
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                address: {type: string, description: In place of the job's `outputs`}
                storage_variables: {$ref: "#/components/schemas/StorageVariables"}
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/dashboard:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: getDashboard
      summary: Says how to reach the dashboard of a Ray framework that is up
      responses:
        "200":
          description: The port on the head, for a tunnel, and the token that Ray asks for
          content:
            application/json:
              schema:
                type: object
                required: [port, token]
                properties:
                  port: {type: integer}
                  token: {type: string}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/events:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: getEvents
      summary: Gives a job's history
      parameters:
        - name: after
          in: query
          description: Only the events past this sequence number
          schema: {type: integer, minimum: 0}
        - $ref: "#/components/parameters/Tasks"
        - name: follow
          in: query
          description: Sends server-sent events until the job has ended
          schema: {type: boolean}
      responses:
        "200":
          description: The events, oldest first. In a stream, the data of each message is one event
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Event"}}
            text/event-stream: {}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/logs:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: getLogs
      summary: Gives a job's log
      parameters:
        - $ref: "#/components/parameters/Tasks"
        - name: process
          in: query
          description: Only this process of each task
          schema: {type: integer, minimum: 0}
        - name: attempt
          in: query
          description: By default the latest. The answer ends with that attempt
          schema: {type: integer, minimum: 1}
        - name: lines
          in: query
          description: Starts at the last so many lines
          schema: {type: integer, minimum: 0}
        - name: follow
          in: query
          description: Goes on until the job has ended
          schema: {type: boolean}
        - name: stream
          in: query
          description: Gives this stream's bytes alone, without chunk lines. It must be that of one task or process
          schema: {enum: [stdout, stderr, setup, notes]}
        - name: download
          in: query
          description: Gives plain text as an attachment. With several tasks or processes, each line has a label
          schema: {type: boolean}
        - {name: stdout, in: query, schema: {$ref: "#/components/schemas/Offset"}}
        - {name: stderr, in: query, schema: {$ref: "#/components/schemas/Offset"}}
        - {name: setup, in: query, schema: {$ref: "#/components/schemas/Offset"}}
        - {name: notes, in: query, schema: {$ref: "#/components/schemas/Offset"}}
      responses:
        "200":
          description: >
            Chunks in the order of their arrival, each the line `STREAM OFFSET SIZE` and then that many bytes.
            Text from the server, such as the closing summary, comes as the stream `server`. In a job of several
            tasks or processes a stream is `RANK.STREAM` or `RANK.PROCESS.STREAM`, and so is its offset's parameter. With `stream`, the
            answer is plain bytes.
          content:
            application/vnd.stoker.log: {}
            application/octet-stream: {}
            text/plain: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/files:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: listFiles
      summary: Lists the files that a job made on the site of one task
      parameters:
        - $ref: "#/components/parameters/Task"
      responses:
        "200":
          description: The files
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/File"}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/file:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: getFile
      summary: Gives one file that a job made
      parameters:
        - $ref: "#/components/parameters/Task"
        - {name: area, in: query, required: true, schema: {$ref: "#/components/schemas/Area"}}
        - {name: path, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: The file's bytes
          content:
            application/octet-stream: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/terminal:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: openTerminal
      summary: Runs a command in a running job, over a WebSocket whose messages api.md describes
      parameters:
        - $ref: "#/components/parameters/Task"
        - name: arg
          in: query
          description: The command's words; without any, a shell
          schema: {type: array, items: {type: string}}
        - {name: term, in: query, description: "The value of TERM; without it, pipes", schema: {type: string}}
        - {name: rows, in: query, schema: {type: integer, minimum: 0, maximum: 65535}}
        - {name: columns, in: query, schema: {type: integer, minimum: 0, maximum: 65535}}
        - name: own
          in: query
          description: Waits for an interactive job to run, and ends it by closing
          schema: {type: boolean}
      responses:
        "101": {description: The WebSocket}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/tunnel:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: openTunnel
      summary: Connects to a port of a running job, over a WebSocket whose messages api.md describes
      parameters:
        - $ref: "#/components/parameters/Task"
        - {name: port, in: query, required: true, schema: {type: integer, minimum: 1, maximum: 65535}}
      responses:
        "101": {description: The WebSocket}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/trials:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: listTrials
      summary: Ranks a sweep's trials
      parameters:
        - name: limit
          in: query
          description: Only the best so many
          schema: {type: integer, minimum: 0}
        - {name: offset, in: query, description: Leaves out so many first, schema: {type: integer, minimum: 0}}
        - name: state
          in: query
          description: Only trials in these states
          schema: {type: array, items: {$ref: "#/components/schemas/State"}}
      responses:
        "200":
          description: Those that succeeded, the unfinished, the stopped and the failed, each by their score
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Job"}}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/why:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      summary: Why a job failed or what it waits for, and what to try
      operationId: explainJob
      responses:
        "200":
          description: The diagnosis, which was stored when the job ended
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Why"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/stacks:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: getStacks
      summary: Gives where a job's processes stand now, or stood when it hung
      parameters:
        - $ref: "#/components/parameters/Tasks"
        - name: attempt
          in: query
          description: An earlier attempt that hung; by default the latest attempt
          schema: {type: integer, minimum: 1}
      responses:
        "200":
          description: The stacks
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Stacks"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/metrics:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: getMetrics
      summary: The job's curves and its tasks' usage
      parameters:
        - $ref: "#/components/parameters/Tasks"
        - {name: name, in: query, description: "Only these curves; * and ? match", schema: {type: array, items: {type: string}}}
        - {name: all, in: query, description: "Every task's, process's and source's curve", schema: {type: boolean}}
        - {name: points, in: query, description: "The most of each curve: 0, or 5 and up", schema: {type: integer, default: 1024}}
      responses:
        "200":
          description: The curves
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Metrics"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/points:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: getPoints
      summary: Every point of the job's curves, streamed
      parameters:
        - $ref: "#/components/parameters/Tasks"
        - {name: name, in: query, description: "Only these curves; usage must be named", schema: {type: array, items: {type: string}}}
        - {name: all, in: query, description: "Every task's, process's and source's curve", schema: {type: boolean}}
        - {name: points, in: query, description: Thins each curve to this many, schema: {type: integer}}
        - {name: format, in: query, schema: {type: string, enum: [json, csv], default: json}}
      responses:
        "200":
          description: Rows of job, task (a rank), process, source, name, step and value
          content:
            application/x-ndjson: {}
            text/csv: {}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /activity:
    get:
      operationId: getActivity
      summary: What the unfinished jobs use, and their latest values
      responses:
        "200":
          description: Jobs under way first, then queued ones
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Activity"}
        default: {$ref: "#/components/responses/Error"}

  /metrics:
    get:
      operationId: scrape
      summary: Gauges for Prometheus
      responses:
        "200":
          description: Prometheus's text format
          content:
            text/plain: {}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/diff:
    parameters:
      - $ref: "#/components/parameters/Job"
    get:
      operationId: diffPackages
      summary: Says how another job's package differs from this one's
      parameters:
        - {name: to, in: query, required: true, description: The other job's id or name, schema: {type: string}}
      responses:
        "200":
          description: The files that differ, by path
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Diff"}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  # Accounts

  /login:
    post:
      operationId: logIn
      tags: [accounts]
      summary: Gives a token for a password
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [user, password]
              properties:
                user: {type: string}
                password: {type: string}
                name: {type: string, maxLength: 64, description: By which the user will know this login}
      responses:
        "201":
          description: The login, with its secret
          content:
            application/json:
              schema: {$ref: "#/components/schemas/NewToken"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "429": {$ref: "#/components/responses/Throttled"}
        default: {$ref: "#/components/responses/Error"}

  /logout:
    post:
      operationId: logOut
      tags: [accounts]
      summary: Revokes the token that the request came with
      responses:
        "200":
          description: That token
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /whoami:
    get:
      operationId: getCaller
      tags: [accounts]
      summary: Says who the request is made by, and for whom
      responses:
        "200":
          description: The caller
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Caller"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        default: {$ref: "#/components/responses/Error"}

  /users:
    get:
      operationId: listUsers
      tags: [accounts]
      summary: Lists the users, for an administrator
      responses:
        "200":
          description: The users, oldest first
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/User"}}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addUser
      tags: [accounts]
      summary: Adds a user, for an administrator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: {type: string, pattern: "^[a-z]([._-]?[a-z0-9])*$", maxLength: 32}
                account: {type: string, description: The Unix account; by default the name}
                admin: {type: boolean}
                password: {type: string, minLength: 8}
      responses:
        "201":
          description: The user
          content:
            application/json:
              schema: {$ref: "#/components/schemas/User"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /users/{user}:
    parameters:
      - {name: user, in: path, required: true, schema: {type: string}}
    patch:
      operationId: updateUser
      tags: [accounts]
      summary: Changes a user, for an administrator. Disabling revokes all tokens and stops all jobs
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                admin: {type: boolean}
                disabled: {type: boolean}
      responses:
        "200":
          description: The user
          content:
            application/json:
              schema: {$ref: "#/components/schemas/User"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /users/{user}/password:
    parameters:
      - {name: user, in: path, required: true, schema: {type: string}}
    put:
      operationId: setPassword
      tags: [accounts]
      summary: Sets one's own password, or for an administrator another's, and ends that user's other logins
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [password]
              properties:
                password: {type: [string, "null"], minLength: 8, description: Null removes it}
                current: {type: string, description: Needed for one's own}
      responses:
        "200":
          description: The user
          content:
            application/json:
              schema: {$ref: "#/components/schemas/User"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/Error"}

  /users/{user}/key:
    parameters:
      - {name: user, in: path, required: true, schema: {type: string}}
    get:
      operationId: getUserKey
      tags: [accounts]
      summary: The public key with which the server signs in to hosts as the user
      responses:
        "200":
          description: A line for authorized_keys
          content:
            application/json:
              schema: {type: object, required: [key], properties: {key: {type: string}}}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/Error"}

  /tokens:
    get:
      operationId: listTokens
      tags: [accounts]
      summary: Lists the user's logins and API tokens
      responses:
        "200":
          description: Those that have not expired, oldest first
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Token"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addToken
      tags: [accounts]
      summary: Makes an API token
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: {type: string, maxLength: 64}
                expires_in: {type: integer, minimum: 1, description: In seconds; by default never}
      responses:
        "201":
          description: The token, with its secret
          content:
            application/json:
              schema: {$ref: "#/components/schemas/NewToken"}
        "400": {$ref: "#/components/responses/Invalid"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /tokens/{token}:
    parameters:
      - {name: token, in: path, required: true, description: An id or an API token's name, schema: {type: string}}
    delete:
      operationId: revokeToken
      tags: [accounts]
      summary: Revokes a token, and breaks off the requests that it has open
      responses:
        "200":
          description: The token
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /audit:
    get:
      operationId: listAuditEntries
      tags: [accounts]
      summary: The audit trail; all of it for an administrator
      parameters:
        - {name: user, in: query, description: Only what was done by or for this user, schema: {type: string}}
        - {name: before, in: query, description: Only entries with a lower id, schema: {type: integer}}
        - {name: limit, in: query, schema: {type: integer, default: 50, maximum: 1000}}
      responses:
        "200":
          description: Entries, newest first
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/Error"}

  # The console

  /session:
    get:
      operationId: getWayIn
      tags: [sessions]
      summary: Says how a browser signs in
      security: []
      responses:
        "200":
          description: With a password, or only with a link from `stoker open`
          content:
            application/json:
              schema:
                type: object
                required: [method]
                properties:
                  method: {enum: [password, ticket]}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: openSession
      tags: [sessions]
      summary: Signs a browser in, with a password or a ticket
      description: >
        The session is a login named `browser`. Half of its secret is set as a cookie, and the other half is `proof`,
        which goes with each request as the header `Stoker-Proof`. Neither is worth anything alone.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                user: {type: string}
                password: {type: string}
                ticket: {type: string}
      responses:
        "201":
          description: The caller
          content:
            application/json:
              schema:
                type: object
                required: [user, actor, token, url, proof]
                properties:
                  user: {$ref: "#/components/schemas/User"}
                  actor: {type: "null"}
                  token: {$ref: "#/components/schemas/Token"}
                  url: {type: [string, "null"]}
                  proof: {type: string}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "429": {$ref: "#/components/responses/Throttled"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: closeSession
      tags: [sessions]
      summary: Revokes the session, and removes its cookie
      responses:
        "200":
          description: Its token
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        default: {$ref: "#/components/responses/Error"}

  /session/ticket:
    post:
      operationId: addTicket
      tags: [sessions]
      summary: Gives a link that signs a browser in once, within 10 minutes
      description: On the unix socket of a server without `team.url`, this opens a port on loopback.
      responses:
        "201":
          description: The link
          content:
            application/json:
              schema:
                type: object
                required: [ticket, url, origin, expires_at]
                properties:
                  ticket: {type: string}
                  url: {type: string, description: "ORIGIN/#ticket=TICKET. Any path of the console will do"}
                  origin: {type: string}
                  expires_at: {type: string, format: date-time}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/Error"}

  /session/pass:
    post:
      operationId: addPass
      tags: [sessions]
      summary: Gives what stands in for the caller's token in one GET, within 30 seconds
      description: It is for a WebSocket or a download, where a page can set no header. `Stoker-As` carries over.
      responses:
        "201":
          description: The value for the query parameter `pass`
          content:
            application/json:
              schema:
                type: object
                required: [pass, expires_at]
                properties:
                  pass: {type: string}
                  expires_at: {type: string, format: date-time}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /search/jobs:
    get:
      operationId: searchJobs
      tags: [console]
      summary: Gives a page of the jobs that match, newest first, and counts them. Trials and frameworks are left out
      parameters:
        - name: text
          in: query
          description: A job's id; or, in any case, a part of its name or of the first 200 characters of its command
          schema: {type: string, maxLength: 256}
        - {name: state, in: query, schema: {type: array, items: {type: string}}}
        - {name: cloud, in: query, schema: {type: string}}
        - {name: queue, in: query, schema: {type: string}}
        - {name: framework, in: query, schema: {type: integer}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, maximum: 1000, default: 50}}
      responses:
        "200":
          description: The page
          content:
            application/json:
              schema:
                type: object
                required: [jobs, total, counts]
                properties:
                  jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
                  total: {type: integer, description: How many match}
                  counts:
                    type: object
                    description: For each state, how many would match if that were asked for
                    additionalProperties: {type: integer}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}

  /changes:
    get:
      operationId: followChanges
      tags: [console]
      summary: Names the caller's jobs as they appear, change and go
      responses:
        "200":
          description: >
            Server-sent events without end, each with the data `{"jobs": [ID, ...]}`. One comes at once, one every 15
            seconds, and up to four a second while jobs change. Past 1000 ids it has `"more": true` instead.
          content:
            text/event-stream: {}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/log:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: getLogWindow
      tags: [console]
      summary: Gives any part of the log, whose streams count as one run of bytes in the order of their arrival
      parameters:
        - {$ref: "#/components/parameters/Tasks"}
        - &log-process {name: process, in: query, schema: {type: integer, minimum: 0}}
        - &log-attempt {name: attempt, in: query, schema: {type: integer, minimum: 1}}
        - &log-stream {name: stream, in: query, schema: {enum: [stdout, stderr, setup, notes]}}
        - {name: start, in: query, description: Below 0 it counts from the end, schema: {type: integer, default: 0}}
        - {name: size, in: query, schema: {type: integer, minimum: 0, maximum: 1048576, default: 65536}}
        - name: wait
          in: query
          description: If nothing is there, waits up to 25 seconds for the log to grow or the job to change
          schema: {type: boolean}
      responses:
        "200":
          description: Chunks, as GET /jobs/{job}/logs gives them
          headers:
            Stoker-Log-Start: {description: Where they begin, schema: {type: integer}}
            Stoker-Log-Size: {description: Of the whole, schema: {type: integer}}
            Stoker-Log-Ended: {description: Whether this attempt is over, schema: {type: boolean}}
          content:
            application/vnd.stoker.log: {}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/log/search:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: searchLog
      tags: [console]
      summary: Finds a text in that run of bytes, ignoring the case of ASCII letters
      parameters:
        - {$ref: "#/components/parameters/Tasks"}
        - *log-process
        - *log-attempt
        - *log-stream
        - {name: text, in: query, required: true, schema: {type: string, minLength: 1, maxLength: 256}}
        - {name: from, in: query, description: "By default the start, or backward the end", schema: {type: integer}}
        - {name: backward, in: query, description: The last match that begins before `from`, schema: {type: boolean}}
      responses:
        "200":
          description: Both are null if there is no match
          content:
            application/json:
              schema:
                type: object
                required: [position, next]
                properties:
                  position: {type: [integer, "null"], description: Of the match's first byte}
                  next: {type: [integer, "null"], description: "After 256 MiB without a match, the `from` to go on with"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/archive:
    parameters: [{$ref: "#/components/parameters/Job"}]
    get:
      operationId: getArchive
      tags: [console]
      summary: Gives all that GET /jobs/{job}/files lists, as one file
      parameters:
        - {$ref: "#/components/parameters/Task"}
      responses:
        "200":
          description: A tar file with the folders job-ID/output and job-ID/copy
          content:
            application/x-tar: {}
        default: {$ref: "#/components/responses/Error"}

  /specs/read:
    post:
      operationId: readSpec
      tags: [console]
      summary: Reads the text of a job file, in any dialect, as the CLI would. It asks no cloud
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: {type: string, description: At most 1 MiB}
                name: {type: string, description: The file's}
                cloud: {type: string, description: "As --cloud, which opus's framework file depends on"}
      responses:
        "200":
          description: What it holds, and what is wrong with it
          content:
            application/json:
              schema:
                type: object
                required: [document, lines, errors, warnings]
                properties:
                  document:
                    description: >
                      A `spec` for POST /jobs, in which each scalar is a string or null. Stoker's own file is given as it
                      was typed, even with mistakes. It is null for a text that is no YAML, or cannot be translated.
                  lines:
                    type: object
                    description: The line of each key, such as `resources.cpu`, of Stoker's own file
                    additionalProperties: {type: integer}
                  errors:
                    type: array
                    description: The first mistake, if there is one
                    items:
                      type: object
                      required: [key, line, message]
                      properties:
                        key: {type: [string, "null"]}
                        line: {type: [integer, "null"]}
                        message: {type: string}
                  warnings: {$ref: "#/components/schemas/Strings"}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}

  /packages/archive:
    post:
      operationId: addArchive
      tags: [console]
      summary: Stores a package from a tar, tar.gz or zip file
      description: Submit the job with the answer as `package`.
      parameters:
        - {name: name, in: query, description: The file's or folder's, schema: {type: string, maxLength: 255}}
        - {name: command, in: query, description: The job's. An archive's one top folder is kept if it names that, schema: {type: string}}
        - name: folder
          in: query
          description: It holds the plain files of a folder, whose ignore files apply
          schema: {type: boolean}
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: The package
          content:
            application/json:
              schema: {$ref: "#/components/schemas/StoredPackage", required: [id, source, files, size, has_python_files, warnings]}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}

  # Queues
  /queues:
    get:
      tags: [queues]
      operationId: listQueues
      summary: Lists the queues that are open to the caller, with what their nodes have
      parameters:
        - {name: brief, in: query, description: "Asks no cloud, so each `capacity` is null", schema: {type: boolean}}
      responses:
        "200":
          description: The queues, in the configuration's order
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Queue"}}
        default: {$ref: "#/components/responses/Error"}

  /nodes:
    get:
      tags: [queues]
      operationId: listNodes
      summary: Lists the nodes of the clouds on which the caller may run jobs
      parameters:
        - {name: cloud, in: query, description: Only those of this one, schema: {type: string}}
      responses:
        "200":
          description: The nodes, and why some may be missing
          content:
            application/json:
              schema:
                type: object
                required: [nodes, troubles]
                properties:
                  nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
                  troubles:
                    type: array
                    items:
                      type: object
                      required: [cloud, message]
                      properties:
                        cloud: {type: string}
                        message: {type: string}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /clouds/{cloud}/nodes/{node}/drain:
    parameters:
      - {name: cloud, in: path, required: true, schema: {type: string}}
      - {name: node, in: path, required: true, schema: {type: string}}
    put:
      tags: [queues]
      operationId: drainNode
      summary: Starts no more jobs on a node. For administrators
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                reason: {type: [string, "null"], maxLength: 256}
      responses:
        "200": &drained
          description: It is stored
          content:
            application/json:
              schema:
                type: object
                required: [cloud, name, drained]
                properties:
                  cloud: {type: string}
                  name: {type: string}
                  drained: {type: boolean}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [queues]
      operationId: resumeNode
      summary: Lets a node take jobs again. For administrators
      responses:
        "200": *drained
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /usage:
    get:
      tags: [queues]
      operationId: getUsage
      summary: Adds up GPU-hours by user. Only an administrator gets those of others
      parameters:
        - {name: since, in: query, description: "Seconds since 1970; default 30 days before `until`", schema: {type: integer}}
        - {name: until, in: query, description: The same; default now, schema: {type: integer}}
        - {name: queue, in: query, description: Only the jobs of this one, schema: {type: string}}
        - {name: everyone, in: query, description: "For an administrator, also users without any use", schema: {type: boolean}}
      responses:
        "200":
          description: The caller and each user with any use in the period, the heaviest first
          content:
            application/json:
              schema:
                type: object
                required: [since, until, queue, users]
                properties:
                  since: {$ref: "#/components/schemas/Time"}
                  until: {$ref: "#/components/schemas/Time"}
                  queue: {type: [string, "null"]}
                  users: {type: array, items: {$ref: "#/components/schemas/Hours"}}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}

  # Secrets and keys
  /secrets:
    get:
      tags: [secrets]
      operationId: listSecrets
      summary: Lists the caller's secrets by name, without their values
      responses:
        "200":
          description: The secrets
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Secret"}}
        default: {$ref: "#/components/responses/Error"}

  /secrets/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/StoredName"}}
    put:
      tags: [secrets]
      operationId: setSecret
      summary: Stores a secret, in place of any of that name
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [value]
              properties:
                value: {type: string, description: From 4 bytes to 32 KiB}
      responses:
        "200":
          description: It is stored
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Secret"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [secrets]
      operationId: deleteSecret
      summary: Deletes a secret
      responses:
        "200":
          description: It is deleted
          content:
            application/json:
              schema: {type: object, required: [name], properties: {name: {type: string}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /keys:
    get:
      tags: [secrets]
      operationId: listKeys
      summary: Lists the caller's storage keys by name, without their values
      responses:
        "200":
          description: The storage keys
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/StorageKey"}}
        default: {$ref: "#/components/responses/Error"}

  /keys/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/StoredName"}}
    put:
      tags: [secrets]
      operationId: setKey
      summary: Stores a storage key, in place of any of that name
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [access_key, secret]
              properties:
                access_key: {type: string}
                secret: {type: string}
                token: {type: [string, "null"]}
                endpoint: {type: [string, "null"], description: One that the server's `storage` lists}
                region: {type: [string, "null"]}
      responses:
        "200":
          description: It is stored
          content:
            application/json:
              schema: {$ref: "#/components/schemas/StorageKey"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [secrets]
      operationId: deleteKey
      summary: Deletes a storage key
      responses:
        "200":
          description: It is deleted
          content:
            application/json:
              schema: {type: object, required: [name], properties: {name: {type: string}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /storage/fetch:
    post:
      tags: [secrets]
      operationId: fetchPackage
      summary: Fetches a package from an object store with the caller's key, stores it, and then answers
      description: Submit the job with the answer as `package`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [address]
              properties:
                address: {$ref: "#/components/schemas/StorageAddress"}
                command: {type: string, description: The job's. An archive's one top folder is kept if it names that}
      responses:
        "200":
          description: The package
          content:
            application/json:
              schema: {$ref: "#/components/schemas/StoredPackage", required: [id, source, files, size, has_python_files, warnings]}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}

  /storage/check:
    post:
      tags: [secrets]
      operationId: checkStorage
      summary: Asks the store whether the bucket exists and the caller's key is right
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [address]
              properties:
                address: {$ref: "#/components/schemas/StorageAddress"}
      responses:
        "200":
          description: It was not refused
          content:
            application/json:
              schema:
                type: object
                required: [trouble]
                properties:
                  trouble: {type: [string, "null"], description: Why the store could not be asked}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}

  # Datasets

  /datasets:
    get:
      tags: [datasets]
      summary: The shared datasets of the caller's clouds, and the caller's cached copies
      description: Waits up to 15 seconds for the clouds. At most 10,000 shared datasets are listed for each host.
      parameters:
        - {name: cloud, in: query, description: Only this cloud, schema: {type: string}}
      responses:
        "200":
          description: Both lists
          content:
            application/json:
              schema:
                type: object
                required: [shared, cached, skipped]
                properties:
                  shared: {type: array, items: {$ref: "#/components/schemas/SharedDataset"}}
                  cached: {type: array, items: {$ref: "#/components/schemas/CachedDataset"}}
                  skipped:
                    type: array
                    description: The hosts whose answer is missing, or incomplete
                    items:
                      type: object
                      required: [cloud, site, reason]
                      properties: {cloud: {type: string}, site: {type: string}, reason: {type: string}}
        default: {$ref: "#/components/responses/Error"}

  /datasets/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    delete:
      tags: [datasets]
      summary: Drop a cached copy
      parameters:
        - {name: cloud, in: query, description: The copy's; by default the default cloud, schema: {type: string}}
        - {name: node, in: query, description: "The copy's, unless that is null", schema: {type: string}}
      responses:
        "200":
          description: It is gone; or, on Slurm and Kubernetes, its node has the order
          content:
            application/json:
              schema: {type: object, required: [state], properties: {state: {enum: [dropped, dropping]}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  # Files
  /files:
    get:
      tags: [files]
      operationId: listHome
      summary: Describes a path of the caller's home or of /gdata, with a page of a folder's entries
      parameters:
        - {$ref: "#/components/parameters/HomePath"}
        - {$ref: "#/components/parameters/HomeCloud"}
        - {$ref: "#/components/parameters/HomeHost"}
        - {name: limit, in: query, description: "Entries on the page", schema: {type: integer, minimum: 0, maximum: 10000, default: 1000}}
        - {name: after, in: query, description: "The `next` of the page before", schema: {type: string}}
      responses:
        "200":
          description: What the path leads to, with links followed
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HomeListing"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [files]
      operationId: removeFromHome
      summary: Removes a file, a link or a folder
      parameters:
        - {$ref: "#/components/parameters/HomePath"}
        - {$ref: "#/components/parameters/HomeCloud"}
        - {$ref: "#/components/parameters/HomeHost"}
        - {name: recursive, in: query, description: "A folder need not be empty", schema: {type: boolean}}
      responses:
        "200":
          description: It is done
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HomeChange"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /files/content:
    get:
      tags: [files]
      operationId: downloadFromHome
      summary: Gives a file's bytes, as an attachment
      description: >-
        It takes the headers Range, with one range, and If-Range. If the file changes meanwhile, the answer is broken off.
      parameters:
        - {$ref: "#/components/parameters/HomePath"}
        - {$ref: "#/components/parameters/HomeCloud"}
        - {$ref: "#/components/parameters/HomeHost"}
        - {name: offset, in: query, description: "Where to resume, in place of Range", schema: {type: integer, minimum: 0}}
        - {name: version, in: query, description: "Refuse a file that has another, in place of If-Range", schema: {type: string}}
      responses:
        "200":
          description: The file from `offset` on. Its ETag is its version in quotes
          content: &file-bytes
            application/octet-stream: {}
        "206":
          description: The range
          content: *file-bytes
        "416":
          description: The range begins after the file's end
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}
    post:
      tags: [files]
      operationId: uploadToHome
      summary: Writes a file, or a part of one, and makes the folders on its way
      description: >-
        The file takes its name, replacing any file or link, once `size` bytes have arrived. With `version`, fewer
        are kept for a later request to add to. Over the disk quota the answer is 507.
      parameters:
        - {$ref: "#/components/parameters/HomePath"}
        - {$ref: "#/components/parameters/HomeCloud"}
        - {$ref: "#/components/parameters/HomeHost"}
        - {name: size, in: query, description: "Of the whole file; by default the body's", schema: {type: integer, minimum: 0}}
        - {name: version, in: query, description: "Up to 256 bytes that change whenever the source does", schema: {type: string}}
        - {name: offset, in: query, description: "Where the body goes; at most what has been received", schema: {type: integer, minimum: 0}}
        - {name: mode, in: query, description: "Permissions, in decimal", schema: {type: integer, minimum: 0}}
        - {name: modified, in: query, description: "Nanoseconds since 1970", schema: {type: integer, minimum: 0}}
      requestBody:
        content:
          application/octet-stream: {}
      responses:
        "200":
          description: The body is stored
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HomeUpload"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}

  /files/partial:
    get:
      tags: [files]
      operationId: findPartialUpload
      summary: Says how much of an upload has arrived
      parameters:
        - {$ref: "#/components/parameters/HomePath"}
        - {$ref: "#/components/parameters/HomeCloud"}
        - {$ref: "#/components/parameters/HomeHost"}
        - {name: version, in: query, required: true, description: "As given with the upload", schema: {type: string}}
      responses:
        "200":
          description: Where to resume
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HomeUpload"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}

  /files/folder:
    post:
      tags: [files]
      operationId: makeHomeFolder
      summary: Makes a folder and those on its way, unless it is there
      parameters:
        - {$ref: "#/components/parameters/HomePath"}
        - {$ref: "#/components/parameters/HomeCloud"}
        - {$ref: "#/components/parameters/HomeHost"}
      responses:
        "200":
          description: It is done
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HomeChange"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /files/link:
    post:
      tags: [files]
      operationId: makeHomeLink
      summary: Makes a symbolic link, in place of any other link
      parameters:
        - {$ref: "#/components/parameters/HomePath"}
        - {$ref: "#/components/parameters/HomeCloud"}
        - {$ref: "#/components/parameters/HomeHost"}
        - {name: target, in: query, required: true, description: "What the link holds", schema: {type: string}}
      responses:
        "200":
          description: It is done
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HomeChange"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /files/move:
    post:
      tags: [files]
      operationId: moveInHome
      summary: Renames something within the home, replacing nothing
      parameters:
        - {$ref: "#/components/parameters/HomePath"}
        - {$ref: "#/components/parameters/HomeCloud"}
        - {$ref: "#/components/parameters/HomeHost"}
        - {name: to, in: query, required: true, description: "Its new path", schema: {type: string}}
      responses:
        "200":
          description: It is done
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HomeChange"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}

  /files/access:
    get:
      tags: [files]
      operationId: showFileAccess
      summary: Says where FTP and SFTP are served
      responses:
        "200":
          description: How to get in
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FileAccess"}
        default: {$ref: "#/components/responses/Error"}

  /files/password:
    put:
      tags: [files]
      operationId: setFilePassword
      summary: Sets the caller's file password, and ends their FTP and SFTP sessions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [password]
              properties:
                password: {type: string, description: "From 8 characters to 128 bytes"}
      responses:
        "200":
          description: How to get in
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FileAccess"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [files]
      operationId: removeFilePassword
      summary: Removes the caller's file password, and ends those sessions
      responses:
        "200":
          description: How to get in
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FileAccess"}
        default: {$ref: "#/components/responses/Error"}

  /disk:
    get:
      tags: [files]
      operationId: showDisk
      summary: Gives the caller's disk use and quota
      parameters:
        - {name: measure, in: query, description: "Measure first, for up to 20 s", schema: {type: boolean}}
      responses:
        "200":
          description: The use and the quota
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Disk"}
        default: {$ref: "#/components/responses/Error"}

  /disks:
    get:
      tags: [files]
      operationId: listDisks
      summary: For administrators, gives every user's disk use as last measured
      responses:
        "200":
          description: One for each user
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Disk"}}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/Error"}

  /disks/{user}:
    parameters:
      - {name: user, in: path, required: true, schema: {type: string}}
    get:
      tags: [files]
      operationId: showUsersDisk
      summary: For administrators, gives a user's disk use and quota
      parameters:
        - {name: measure, in: query, description: "Measure first, for up to 20 s", schema: {type: boolean}}
      responses:
        "200":
          description: The use and the quota
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Disk"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      tags: [files]
      operationId: setDiskQuota
      summary: For administrators, sets a user's disk quota
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [quota]
              properties:
                quota: {type: string, description: "A size such as 100G, `none` or `default`"}
      responses:
        "200":
          description: The use and the quota
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Disk"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        default: {$ref: "#/components/responses/Error"}

  # Pages of jobs

  /jobs/{job}/link:
    parameters:
      - $ref: "#/components/parameters/Job"
    post:
      operationId: createLink
      tags: [pages]
      summary: Gives the owner of a running job a link to its JupyterLab, or to what it serves on a port
      description: It waits until JupyterLab is up. The page has an origin of its own, and cannot be framed.
      parameters:
        - $ref: "#/components/parameters/Task"
        - name: port
          in: query
          description: Of the task; without it, the job must be a notebook, or a Ray framework for its dashboard
          schema: {type: integer, minimum: 1, maximum: 65535}
      responses:
        "201":
          description: The link, which works once
          content:
            application/json:
              schema:
                type: object
                required: [id, url, origin, expires_at]
                properties:
                  id: {type: integer}
                  url: {type: string}
                  origin: {type: string}
                  expires_at: {type: string, format: date-time}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: revokeLinks
      tags: [pages]
      summary: Closes a job's pages, which ends their links and shuts out the browsers that have used one
      responses:
        "200":
          description: How many pages were open
          content:
            application/json:
              schema:
                type: object
                required: [id, closed]
                properties:
                  id: {type: integer}
                  closed: {type: integer}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  # Images

  /images:
    get:
      operationId: listImages
      tags: [images]
      summary: Lists the site's public images, then the newest version of each of the user's own
      responses:
        "200":
          description: The images
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Image"}}
        default: {$ref: "#/components/responses/Error"}

  /images/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    delete:
      operationId: deleteImage
      tags: [images]
      summary: Deletes one of the user's images with all its versions, also from the registry or the engine
      responses:
        "200":
          description: It is no longer listed
          content:
            application/json:
              schema:
                type: object
                required: [name, notes]
                properties:
                  name: {type: string}
                  notes: {type: array, items: {type: string}, description: "What a registry or an engine keeps, and why"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /jobs/{job}/commit:
    parameters:
      - $ref: "#/components/parameters/Job"
    post:
      operationId: commitJob
      tags: [images]
      summary: Begins to save a running task's container as an image. Repeated meanwhile, it gives the same commit
      parameters:
        - $ref: "#/components/parameters/Task"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: {type: string, description: "NAME or NAME:TAG"}
      responses:
        "202":
          description: It has begun
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Commit"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: getCommit
      tags: [images]
      summary: Gives the job's latest commit. The server remembers the last 200, until it is restarted
      parameters:
        - name: after
          in: query
          description: Waits until the commit has ended or its `revision` is higher than this
          schema: {type: integer}
      responses:
        "200":
          description: The commit
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Commit"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: cancelCommit
      tags: [images]
      summary: Ends the job's commit, unless it is done
      responses:
        "200":
          description: The commit as it has ended
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Commit"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    proof: {type: apiKey, in: header, name: Stoker-Proof, description: With the cookie of POST /session}
    pass: {type: apiKey, in: query, name: pass, description: From POST /session/pass; only for a GET}

  parameters:
    Task:
      name: task
      in: query
      description: A rank, a role and an index such as worker-1, or a role, which means its first task
      schema: {type: string, default: "0"}
    Tasks:
      name: task
      in: query
      description: Only this rank, this task (such as worker-1), or this role's tasks
      schema: {type: string}
    Job:
      name: job
      in: path
      required: true
      description: An id, or a name, which means its newest job
      schema: {type: string}
    HomePath:
      name: path
      in: query
      description: From the caller's home, or below /userhome or /gdata; any bytes, percent-encoded, but no ".."
      schema: {type: string, default: ""}
    HomeCloud:
      name: cloud
      in: query
      description: By default the default cloud
      schema: {type: string}
    HomeHost:
      name: host
      in: query
      description: One of an SSH cloud's hosts; by default its first
      schema: {type: string}

  responses:
    Job:
      description: The job
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Job"}
    Invalid:
      description: The request is wrong, or asks for more than the cloud has
      content: &error
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unauthenticated:
      description: The token or the password is missing or wrong
      content: *error
    Forbidden:
      description: The user may not do that
      content: *error
    Throttled:
      description: Too many attempts. Retry-After gives the seconds to wait
      content: *error
    NotFound:
      description: There is no such job or file
      content: *error
    Conflict:
      description: Not possible in the present state. After the code `package-missing`, send the package first
      content: *error
    TooLarge:
      description: A limit is exceeded
      content: *error
    Error:
      description: Any other failure, such as a full disk (507). After the code `busy` (503), repeat the request
      content: *error

  schemas:
    Hash: {type: string, pattern: "^[0-9a-f]{64}$", description: BLAKE2b-256}
    Time: {type: string, format: date-time}
    Offset: {type: integer, minimum: 0, description: Resumes the stream at this byte}
    State: {enum: [queued, pending, preparing, running, stopping, succeeded, failed, stopped]}
    Area: {enum: [output, copy], description: "$STOKER_OUTPUT, or the job's copy of its package"}
    Method: {enum: [cgroup v2, cgroup v1, sampling, null], description: How a limit is enforced}
    Strings: {type: array, items: {type: string}}
    Variables: {type: object, additionalProperties: {type: string}}

    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            code: {enum: [failed, invalid, not-found, conflict, too-large, disk-full, busy, unreachable, package-missing,
                          package-needed, cloud-unreachable, unauthenticated, forbidden, throttled]}
            message: {type: string}
            key: {type: string, description: "The key of a job that is to blame, such as `resources.cpu`"}
            reason: {type: string, description: "With `key`, the message as it reads beside that key's field"}

    Server:
      type: object
      required: [pid, version, host, home, socket, started_at, jobs, limits, storage, default_cloud, clouds, team]
      properties:
        team: {type: boolean, description: Whether it has `team.listen`}
        default_cloud: {type: string}
        clouds:
          type: array
          description: As configured; none is asked
          items:
            type: object
            required: [name, type]
            properties:
              name: {type: string}
              type: {type: string}
        pid: {type: integer}
        version: {type: string}
        host: {type: string}
        home: {type: string}
        socket: {type: string}
        started_at: {$ref: "#/components/schemas/Time"}
        jobs:
          type: object
          required: [queued, active]
          properties:
            queued: {type: integer}
            active: {type: integer}
        limits:
          type: object
          required: [package_size, package_files, log_size]
          properties:
            package_size: {type: integer, description: Bytes}
            package_files: {type: integer}
            log_size: {type: integer, description: Bytes for each task}
        storage:
          type: object
          description: What is set of the configuration's section
          properties:
            endpoint: {type: string}
            fds_endpoint: {type: string}
            endpoints: {$ref: "#/components/schemas/Strings"}
            region: {type: string}
            profile: {type: string}
            bucket: {type: string}

    StorageVariables:
      type: object
      description: >
        The AWS_ and XIAOMI_ variables for the upload, in place of all the server's own. They are never shown, and
        are dropped when the upload ends.
      additionalProperties: {type: string}

    Upload:
      type: [object, "null"]
      description: Null for a job without `outputs`
      required: [address, state, message, files, size, total_size]
      properties:
        address: {type: string}
        state: {enum: [pending, uploading, done, failed, cancelled]}
        message: {type: [string, "null"], description: "Why it is delayed or has failed, or what it left out"}
        files: {type: integer, description: Sent so far}
        size: {type: integer, description: "Bytes, likewise"}
        total_size: {type: integer}

    Cloud:
      type: object
      description: The facts of a machine are those of its first site that answers, or null
      required: [name, type, trouble, groups, sites, root, host, cpus, cpus_used, memory, memory_used, cpu_method,
                 memory_method, limits_detail, survives_logout, logout]
      properties:
        name: {type: string}
        type: {type: string}
        trouble: {type: [string, "null"], description: Why it has no groups}
        groups:
          type: array
          items:
            type: object
            required: [name, nodes, nodes_idle, gpus, gpus_free, npus, npus_free]
            properties:
              name: {type: [string, "null"], description: "A partition, or null for the whole cloud"}
              nodes: {type: integer}
              nodes_idle: {type: integer}
              gpus: {type: integer}
              gpus_free: {type: integer}
              npus: {type: integer, description: 0 on a cloud with a scheduler}
              npus_free: {type: integer}
        sites: {type: array, items: {$ref: "#/components/schemas/Site"}}
        cpus: {type: [number, "null"], description: "Cores that Stoker may hand out; null if the cloud has a scheduler"}
        cpus_used: {type: number}
        memory: {type: [integer, "null"], description: "Bytes, likewise"}
        memory_used: {type: integer}
        root: &root {type: [string, "null"], description: Where jobs' folders and caches go}
        host: &text {type: [string, "null"]}
        cpu_method: {$ref: "#/components/schemas/Method"}
        memory_method: {$ref: "#/components/schemas/Method"}
        limits_detail: &limits_detail {type: [string, "null"], description: "Where cgroups go, or why there are none"}
        survives_logout: {type: [boolean, "null"]}
        logout: &logout {type: [string, "null"], description: What a logout does to jobs}

    Site:
      type: object
      description: A machine that the server has a link to. The members from `root_error` on come with `check`
      required: [name, destination, trouble, root, host, cpu_method, memory_method, limits_detail, survives_logout, logout,
                 gpus, npus, gpu_trouble]
      properties:
        name: {type: string}
        destination: {type: [string, "null"], description: "For ssh; null for the server's own machine"}
        trouble: {type: [string, "null"], description: Why it cannot be reached}
        root: *root
        host: *text
        cpu_method: {$ref: "#/components/schemas/Method"}
        memory_method: {$ref: "#/components/schemas/Method"}
        limits_detail: *limits_detail
        survives_logout: {type: [boolean, "null"]}
        logout: *logout
        gpus: &devices
          type: array
          description: Those that Stoker may hand out there
          items:
            type: object
            required: [id, model, uuid]
            properties:
              id: {type: integer}
              model: {type: string}
              uuid: {type: [string, "null"]}
        npus: *devices
        gpu_trouble: {type: [string, "null"], description: Why it has NVIDIA's driver and yet no GPU was found}
        root_error: {type: [string, "null"], description: Why the root cannot be written to}
        missing_programs: {$ref: "#/components/schemas/Strings"}
        engine: {type: string, description: "The container engine's socket, or apptainer"}
        engine_error: {type: string, description: Why there is none}
        engine_configured: {type: boolean}

    Spec:
      type: object
      description: A job file, as job-file.md describes it, with absolute paths
      properties:
        name: {type: string, maxLength: 128}
        cloud: {type: string}
        queue: {type: string}
        preset: {type: string}
        preemptible: {type: boolean}
        package: {type: string}
        outputs: {type: string}
        workdir: {type: string}
        setup: {type: string}
        run: &run
          description: Shell code, or an argv
          oneOf: [{type: string}, {$ref: "#/components/schemas/Strings"}]
        image: {type: string, examples: ["pytorch/pytorch:2.5.1"]}
        mounts: {$ref: "#/components/schemas/Strings"}
        datasets:
          type: array
          items:
            type: [string, object]
            properties:
              name: {type: string}
              path: {type: string}
              url: {type: string}
              cache: {type: boolean}
              verify: {type: boolean}
        module: {type: string}
        args: {$ref: "#/components/schemas/Strings"}
        python: {type: string}
        install: {type: boolean}
        env: {$ref: "#/components/schemas/Variables"}
        secrets: {$ref: "#/components/schemas/Variables"}
        resources: &resources
          type: object
          properties:
            cpu: {type: number, minimum: 0}
            memory: {type: string, examples: [32G]}
            shm: {type: string, examples: [8G]}
            gpu: {type: [number, string, array], examples: [4, 0.5, "A100:4", [0, 2]]}
            npu: {type: [integer, string, array], examples: [8, [4, 5]]}
        timeout: {type: string, examples: [1h30m, none]}
        grace: {type: string, examples: [60s]}
        priority: {type: integer}
        interactive: {type: boolean}
        notebook: {type: boolean}
        check: {type: boolean}
        hang_timeout: {type: string, examples: [10m, none]}
        warn_signal: {type: string, examples: [USR1]}
        warn_before: {type: string, examples: [5m]}
        retries: {type: integer, minimum: 0, maximum: 100}
        retry_on: {$ref: "#/components/schemas/Strings"}
        after: {$ref: "#/components/schemas/Strings", description: Ids and names}
        notify:
          type: object
          properties:
            webhook: {type: string}
            command: {type: string}
            "on": {type: array, items: {enum: [succeeded, failed, stopped]}}
        sweep:
          type: object
          properties:
            parameters:
              type: object
              additionalProperties:
                oneOf:
                  - $ref: "#/components/schemas/Strings"
                  - type: object
                    required: [min, max]
                    properties: {min: {type: string}, max: {type: string}, scale: {enum: [linear, log]}}
            trials: {type: integer, minimum: 1, maximum: 100000}
            seed: {type: integer, minimum: 0}
            parallel: {type: integer, minimum: 1}
            tolerate: {type: integer, minimum: 0}
            minimize: {type: string}
            maximize: {type: string}
            halving: {type: object, properties: {first_step: {type: integer}, factor: {type: integer}}}
        type: {type: string, examples: [ray, mpi]}
        idle_timeout: {type: string, examples: [30m, none]}
        ray: &ray
          type: object
          properties:
            cpus: {type: integer, minimum: 0}
            gpus: {type: integer, minimum: 0}
            resources: {type: object, additionalProperties: {type: number}}
            options: {type: [array, string], items: {type: string}}
        framework: {type: [string, integer, object], description: "An id or a name, or the spec of one to launch"}
        upload: {type: object, additionalProperties: {type: string}}
        launcher: {type: string, examples: [torch, none]}
        replicas: &replicas {type: integer, minimum: 1, maximum: 1024}
        processes: &processes {type: integer, minimum: 1, maximum: 128}
        min_failed: &min_failed {type: [integer, string], examples: [2, none]}
        min_succeeded: &min_succeeded {type: [integer, string], examples: [1, none]}
        start_timeout: {type: string, examples: [10m, none]}
        ports: &ports {type: object, additionalProperties: {type: integer}}
        roles:
          description: In the order of their ranks
          type: object
          maxProperties: 32
          additionalProperties:
            type: object
            properties:
              replicas: *replicas
              processes: *processes
              service: {type: boolean}
              ray: *ray
              min_failed: *min_failed
              min_succeeded: *min_succeeded
              image: {type: string}
              setup: {type: string}
              run: *run
              module: {type: string}
              args: {$ref: "#/components/schemas/Strings"}
              env: {$ref: "#/components/schemas/Variables"}
              resources: *resources
              ports: *ports
        slurm:
          type: object
          properties:
            partition: {type: string}
            account: {type: string}
            qos: {type: string}
            constraint: {type: string}
            exclude: {type: string}
            gpu_type: {type: string}
            options: {$ref: "#/components/schemas/Strings"}
        kubernetes:
          type: object
          properties:
            node_selector: {type: object, additionalProperties: {type: string}}
            labels: {type: object, additionalProperties: {type: string}}
            annotations: {type: object, additionalProperties: {type: string}}
            tolerations: {$ref: "#/components/schemas/Strings"}
            pull_secrets: {$ref: "#/components/schemas/Strings"}
            service_account: {type: string}
            priority_class: {type: string}
            runtime_class: {type: string}
            kueue_queue: {type: string}
            volcano_queue: {type: string}

    Submission:
      type: object
      required: [spec]
      properties:
        spec: {$ref: "#/components/schemas/Spec"}
        package:
          description: A stored package, or only its id
          oneOf: [{$ref: "#/components/schemas/StoredPackage"}, {$ref: "#/components/schemas/Hash"}]
        origin:
          type: object
          description: The submitter. Without it, a job has a minimal environment and runs in its output folder
          properties:
            folder: {type: string}
            environment: {$ref: "#/components/schemas/Strings", description: "`NAME=value` entries, never shown"}
            umask: {type: integer}
            open_files: {type: integer}
        rename: {type: boolean, description: "If an unfinished job has the name, adds a number instead of refusing"}
        key: {type: string, maxLength: 64, description: A second request with this key answers the first one's job}
        resubmit:
          type: integer
          description: >
            An earlier job, whose origin is used. So is its package, if `spec.package` is unchanged and `package`
            is absent.
        resume: {type: boolean, description: Runs on the files of the job in `resubmit`}
        storage_variables: {$ref: "#/components/schemas/StorageVariables"}
        dry_run: {type: boolean, description: Answers what would run and stores nothing}

    DryRun:
      type: object
      required: [spec, plan, other_plans]
      properties:
        spec: {$ref: "#/components/schemas/Spec"}
        plan: {$ref: "#/components/schemas/Plan"}
        trials: {type: integer, description: Of a sweep. The plans are those of the first}
        other_plans:
          description: One for each role after the first
          type: array
          items: {$ref: "#/components/schemas/Plan"}
        surroundings:
          description: What a client needs to know of the cloud to check the command against the job's files
          type: object
          required: [cloud, local, remote, image, setup]
          properties:
            cloud: {type: string}
            local: {type: boolean, description: Its jobs run on the server's machine and see its files as they are now}
            remote: {type: boolean, description: A network lies between the server and its jobs}
            image: {type: boolean, description: "The job, its cloud or its framework names an image"}
            setup: {type: [string, "null"], description: The cloud's}
        request:
          description: What the cloud's scheduler would be sent, if it has one
          type: object
          required: [command, script]
          properties:
            command: {$ref: "#/components/schemas/Strings"}
            script: {type: string, description: The command's input}

    Plan:
      type: object
      description: What the first task of a role would do. What only its node knows is written as <host> or <port of rank 2>
      required: [role, rank, replicas, service, workdir, ports, steps, files, command, env, processes, limits]
      properties:
        role: {type: string}
        rank: {type: integer}
        replicas: {type: integer}
        service: {type: boolean}
        workdir: {type: string}
        ports: {type: integer, description: How many it holds}
        steps: {$ref: "#/components/schemas/Strings"}
        files:
          description: What its launcher writes
          type: array
          items: {type: object, properties: {path: {type: string}, text: {type: string}}}
        command: {$ref: "#/components/schemas/Strings"}
        env: {$ref: "#/components/schemas/Variables"}
        processes:
          description: Each copy of the command, with the variables that it has besides
          type: array
          items: {type: object, properties: {env: {$ref: "#/components/schemas/Variables"}}}
        limits: {type: object, additionalProperties: {type: string}}

    BriefJob:
      type: object
      description: The members are those of a Job, and one that would be null is left out
      required: [id, name, state, size, submitted_at]
      properties:
        id: {type: integer, minimum: 1}
        name: {type: string}
        state: {$ref: "#/components/schemas/State"}
        size: {type: integer, minimum: 1}
        trials: {type: integer, description: How many a sweep has in all}
        command: {type: string}
        message: {type: string}
        category: {type: string}
        finding: {type: string}
        submitted_at: {type: string, format: date-time}
        started_at: {type: string, format: date-time}
        ended_at: {type: string, format: date-time}
        upload: {$ref: "#/components/schemas/Upload"}

    Job:
      type: object
      description: >
        What does not apply is null. Amounts are the sums over its tasks, an image or a model is given if they have
        the same, and places are those of rank 0. A list of jobs leaves out `roles`, `tasks`, `earlier_attempts`
        and `spec`.
      required: [id, name, state, cause, exit_code, signal, attempt, cloud, message, command, priority, cpu, memory,
                 timeout, cpu_time, peak_memory, submitted_at, started_at, ended_at, host, workdir, output, package,
                 image, gpus, gpu_model, hidden_gpus, group, remote, files_are_fetched, site, size, first_failure, last_lines,
                 npus, npu_model, upload, cloud_type, type, status, framework, paired, category, finding, retries, past_attempts,
                 after, sweep, trial]
      properties:
        id: {type: integer, minimum: 1}
        name: {type: string}
        state: {$ref: "#/components/schemas/State"}
        cause: &cause {enum: [exit, signal, start, setup, out-of-memory, timeout, hang, node-lost, preempted,
                              framework-ended, dependency, user, null]}
        category: &category {enum: [code, import, missing-file, host-memory, gpu-memory, shared-memory, disk-full, gpu-fault,
                                    gpu-architecture, network, hang, timeout, preempted, node-lost, setup, unknown, null]}
        finding: {type: [string, "null"], description: "What its log shows of the failure, in one line"}
        exit_code: {type: [integer, "null"], description: "After a signal, 128 plus its number"}
        signal: {type: [integer, "null"]}
        attempt: {type: integer}
        retries: {type: integer, description: How many it may have}
        past_attempts: {type: integer, description: How many attempts were followed by a return to the queue}
        earlier_attempts: &earlier_attempts
          description: The last ten of those
          type: array
          items:
            type: object
            required: [attempt, cause, category, message, host, started_at, ended_at]
            properties:
              attempt: {type: integer}
              cause: *cause
              category: *category
              message: {type: string}
              host: {type: [string, "null"], description: "Of the task that failed first, or of rank 0"}
              started_at: {type: [string, "null"], format: date-time}
              ended_at: {$ref: "#/components/schemas/Time"}
        after: {type: array, items: {type: integer}, description: The jobs that it follows}
        sweep:
          description: Null unless it is one
          type: [object, "null"]
          required: [trials, made, succeeded, failed, stopped, objective, maximize, best]
          properties:
            trials: {type: integer}
            made: {type: integer}
            succeeded: {type: integer}
            failed: {type: integer}
            stopped: {type: integer}
            objective: {type: [string, "null"]}
            maximize: {type: boolean}
            best: {type: [integer, "null"], description: The id of the best trial that has succeeded}
        trial:
          description: Null unless it is one
          type: [object, "null"]
          required: [sweep, number, parameters, score]
          properties:
            sweep: {type: integer}
            number: {type: integer, minimum: 1}
            parameters: {type: object, additionalProperties: {type: string}}
            score: {type: [number, "null"], description: "The objective's last value, once it has ended"}
        cloud: {type: string}
        queue: {type: [string, "null"]}
        preemptible: {type: boolean}
        estimated_start: {type: [string, "null"], format: date-time, description: Only with `estimate`}
        group: {type: [string, "null"], description: "The part of the cloud that was asked for, such as a partition"}
        cloud_type: {type: [string, "null"], examples: [slurm]}
        type: {enum: [ray, mpi, null], description: Of a framework}
        status: {enum: [INIT, UP, STOPPED, UNKNOWN, null], description: Of a framework}
        framework: {type: [integer, "null"], description: The one that it runs in}
        paired: {type: boolean, description: "Whether it is a framework that was launched for one job, or that job"}
        notebook: {type: boolean, description: "Whether it runs JupyterLab, to which POST /jobs/{job}/link leads"}
        remote: {type: boolean, description: Whether its cloud is reached over a network}
        files_are_fetched:
          type: boolean
          description: Whether its files last only if the server fetches them, as on Kubernetes without storage
        message: {type: [string, "null"], description: "Why it waits, or how it ended"}
        command: {type: string, description: "On one line, and cut to 200 characters"}
        image: {type: [string, "null"]}
        priority: {type: integer}
        cpu: {type: number, description: Reserved cores}
        memory: {type: [integer, "null"], description: Reserved bytes}
        gpus: {type: number, description: Reserved GPUs}
        npus: {type: integer}
        npu_model: {type: [string, "null"]}
        gpu_model: {type: [string, "null"], description: "The model that was asked for, or the one given"}
        hidden_gpus: {type: boolean, description: "Its cloud has GPUs, and it asked for no device"}
        timeout: {type: [number, "null"], description: Seconds}
        cpu_time: {type: [number, "null"], description: Seconds}
        peak_memory: {type: [integer, "null"], description: Bytes}
        submitted_at: {$ref: "#/components/schemas/Time"}
        started_at: {type: [string, "null"], format: date-time}
        ended_at: {type: [string, "null"], format: date-time}
        kept_until: {type: [string, "null"], format: date-time, description: "When it is deleted, under `disk.retention`"}
        host: {type: [string, "null"], description: Where its runner ran}
        scheduler: {enum: [Slurm, null], description: "What places its cloud's jobs, unless Stoker does"}
        scheduler_id: {type: [string, "null"], description: "Its id there, once it has been accepted"}
        site: {type: [string, "null"], description: "The ssh destination that has its files, unless the server has"}
        workdir: {type: [string, "null"], description: Null once its cloud is no longer configured}
        output: {type: [string, "null"], description: "The folder $STOKER_OUTPUT, likewise"}
        package: {type: [string, "null"], description: Its package's id}
        upload: {$ref: "#/components/schemas/Upload"}
        size: {type: integer, minimum: 1, description: How many tasks it has}
        first_failure: {type: [integer, "null"], description: The rank whose failure ended a job of several tasks}
        last_lines: {type: [string, "null"], description: "What the task or process to blame printed last, if there were several"}
        roles: {type: array, items: {$ref: "#/components/schemas/JobRole"}}
        tasks: {type: array, items: {$ref: "#/components/schemas/Task"}, description: By rank}
        spec: {$ref: "#/components/schemas/Spec"}

    JobRole:
      type: object
      description: The amounts are those of each task. A job without roles has one, named main
      required: [name, replicas, processes, command, image, cpu, memory, gpus, gpu_model, npus, npu_model, service,
                 min_failed, min_succeeded]
      properties:
        name: {type: string}
        replicas: {type: integer}
        processes: {type: integer, description: How many Stoker starts in a task}
        command: *text
        image: *text
        cpu: {type: number}
        memory: {type: [integer, "null"]}
        gpus: {type: number}
        gpu_model: *text
        npus: {type: integer}
        npu_model: *text
        service: {type: boolean}
        min_failed: {type: [integer, "null"], description: So many failed tasks fail the job}
        min_succeeded: {type: [integer, "null"], description: So many succeeded tasks end it}

    Task:
      type: object
      required: [rank, name, role, index, state, cause, exit_code, signal, collateral, message, host, site, devices,
                 device_model, cpu_time, peak_memory, started_at, ended_at]
      properties:
        rank: {type: integer}
        name: {type: string, examples: [worker-1]}
        role: {type: string}
        index: {type: integer, description: Within its role}
        state: {$ref: "#/components/schemas/State"}
        cause: *cause
        exit_code: {type: [integer, "null"]}
        signal: {type: [integer, "null"]}
        collateral: {type: boolean, description: It ended because another task had failed}
        message: *text
        host: *text
        site: *text
        devices: {type: array, items: {type: integer}, description: The ids of its GPUs or NPUs}
        device_model: *text
        cpu_time: {type: [number, "null"]}
        peak_memory: {type: [integer, "null"]}
        started_at: {type: [string, "null"], format: date-time}
        ended_at: {type: [string, "null"], format: date-time}

    Event:
      type: object
      required: [sequence, time, type, state, message, task]
      properties:
        task: {type: [integer, "null"], description: "The rank that it is about, unless it is about the whole job"}
        sequence: {type: integer, minimum: 1}
        time: {$ref: "#/components/schemas/Time"}
        type:
          enum: [submitted, dispatched, accepted, waiting, claimed, step, running, notice, stopping, ended,
                 stop-requested, given-up, updated, delete-requested, upload-requested, uploading, upload-delayed,
                 upload-ended, upload-cancelled, preceded, released, trials-made, trial-ended, sweep-ended, marked, scored,
                 notification-delayed, notified, preempted]
        state: {$ref: "#/components/schemas/State", description: The job's state after the event}
        message: {type: string}

    File:
      type: object
      required: [area, path, type, mode, size, modified, inode, target]
      properties:
        area: {$ref: "#/components/schemas/Area"}
        path: {type: string}
        type: {enum: [file, link]}
        mode: {type: integer}
        size: {type: integer}
        modified: {type: integer, description: Nanoseconds since 1970}
        inode: {type: integer, description: "With the time, tells one file that two hosts share from two files"}
        target: {type: [string, "null"], description: Of a link}

    Why:
      type: object
      required: [id, name, state, message, task, task_name, host, cause, category, finding, evidence, advice]
      properties:
        id: {type: integer}
        name: {type: string}
        state: {$ref: "#/components/schemas/State"}
        message: {type: [string, "null"], description: "How it ended, or what it waits for"}
        task: {type: [integer, "null"], description: "The rank that failed first, if one task is to blame"}
        task_name: {type: [string, "null"]}
        host: {type: [string, "null"], description: Of that task}
        cause: {type: [string, "null"]}
        category: *category
        earlier_attempts: *earlier_attempts
        finding: {type: [string, "null"], description: "What the log showed, in one line"}
        evidence: {type: array, items: {type: string}, description: "Lines, made printable; empty unless it failed"}
        advice: {type: [string, "null"]}

    StackProcess:
      type: object
      required: [task, pid, rank]
      properties:
        task: {type: integer, description: The rank of its task}
        pid: {type: integer, description: As the task sees it}
        rank: {type: [integer, "null"], description: Its RANK or MPI rank}

    Stacks:
      type: object
      required: [summary, odd, groups, missing, stored, attempt]
      properties:
        summary: {type: string, description: One line}
        odd:
          oneOf: [{$ref: "#/components/schemas/StackProcess"}, {type: "null"}]
        groups:
          type: array
          description: Of processes that are alike, with the odd one's first. The texts are of one member
          items:
            type: object
            required: [odd, processes, command, frames, doing, state, text]
            properties:
              odd: {type: boolean}
              processes: {type: array, items: {$ref: "#/components/schemas/StackProcess"}}
              command: {type: string}
              frames: {type: array, items: {type: string}, description: "Of Python's main thread, innermost first"}
              doing: {type: string, description: By /proc}
              state: {type: string}
              text: {type: string, description: All that was captured of it}
        missing:
          type: array
          description: The tasks that gave none
          items:
            type: object
            required: [task, reason]
            properties:
              task: {type: integer}
              reason: {type: string}
        stored: {type: boolean, description: Whether they were kept from a hang}
        attempt: {type: integer}

    MetricValue:
      oneOf:
        - {type: number}
        - {type: string, enum: ["NaN", "Infinity", "-Infinity"]}

    Curve:
      type: object
      required: [name, task, task_name, process, source, count, not_finite, last, last_step, min, max, thinned, points]
      properties:
        name: {type: string}
        task: {type: integer, description: Its rank}
        task_name: {type: string}
        process: {type: integer}
        source: {type: string, enum: [metrics, tensorboard, stdout, stderr, progress, usage]}
        count: {type: integer}
        not_finite: {type: integer}
        last: {$ref: "#/components/schemas/MetricValue"}
        last_step: {type: number}
        min: {type: [number, "null"], description: Of the finite values}
        max: {type: [number, "null"]}
        thinned: {type: boolean}
        points:
          type: array
          description: Pairs of step and value
          items: {type: array, items: {$ref: "#/components/schemas/MetricValue"}}

    Metrics:
      type: object
      required: [id, name, state, crowded, curves, usage]
      properties:
        id: {type: integer}
        name: {type: string}
        state: {type: string}
        crowded: {type: boolean, description: Some names were left out because of a limit}
        curves: {type: array, items: {$ref: "#/components/schemas/Curve"}}
        usage: {type: array, items: {$ref: "#/components/schemas/Curve"}}

    LatestValue:
      type: [object, "null"]
      required: [name, value, step]
      properties:
        name: {type: string}
        value: {$ref: "#/components/schemas/MetricValue"}
        step: {type: number}

    TaskUsage:
      type: object
      required: [rank, name, state, host, cpu, memory, gpu, gpu_memory, loss]
      properties:
        rank: {type: integer}
        name: {type: string}
        state: {type: string}
        host: {type: [string, "null"]}
        cpu: {type: [number, "null"], description: Cores}
        memory: {type: [number, "null"], description: Bytes}
        gpu: {type: [number, "null"], description: Percent}
        gpu_memory: {type: [number, "null"], description: Bytes}
        loss: {$ref: "#/components/schemas/LatestValue"}

    JobUsage:
      type: object
      required: [id, name, state, cloud, attempt, size, started_at, behind, cpu, memory, gpu, gpu_memory, loss, curves, tasks]
      properties:
        id: {type: integer}
        name: {type: string}
        state: {type: string}
        cloud: {type: string}
        attempt: {type: integer}
        size: {type: integer}
        started_at: {type: [string, "null"]}
        behind: {type: boolean, description: "Its log is still being read, so it has no loss or curves yet"}
        cpu: {type: [number, "null"], description: The sum over its tasks}
        memory: {type: [number, "null"]}
        gpu: {type: [number, "null"], description: The mean over its tasks}
        gpu_memory: {type: [number, "null"]}
        loss: {$ref: "#/components/schemas/LatestValue"}
        curves: {type: array, items: {$ref: "#/components/schemas/LatestValue"}}
        tasks: {type: array, items: {$ref: "#/components/schemas/TaskUsage"}}

    Activity:
      type: object
      required: [jobs, omitted]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/JobUsage"}}
        omitted: {type: integer, description: Jobs beyond the first 1000}

    Diff:
      type: object
      required: [files, unlisted]
      properties:
        files:
          type: array
          items:
            type: object
            description: A link that changes, or becomes a file, is removed and added
            required: [path, change, a, b, added_lines, removed_lines, omitted, patch]
            properties:
              path: {type: string}
              change: {enum: [added, removed, changed, mode]}
              a: {$ref: "#/components/schemas/DiffSide"}
              b: {$ref: "#/components/schemas/DiffSide"}
              added_lines: {type: integer}
              removed_lines: {type: integer}
              omitted: {enum: [binary, oversized, limit, null], description: Why there is no patch}
              patch: {type: [string, "null"], description: A unified diff with git's headers}
        unlisted: {type: integer, description: "How many more differ, beyond the first 10,000"}

    DiffSide:
      type: [object, "null"]
      required: [type, mode, size]
      properties:
        type: {enum: [file, link]}
        mode: {type: string, description: In octal}
        size: {type: integer}

    # Accounts

    User:
      type: object
      required: [name, account, admin, disabled, password, created_at]
      properties:
        name: {type: string}
        account: {type: string, description: The Unix account that the user's jobs run as}
        admin: {type: boolean}
        disabled: {type: boolean}
        password: {enum: [set, pam, none]}
        created_at: {type: [string, "null"], format: date-time}

    Token:
      type: object
      required: [id, name, kind, created_at, expires_at, used_at]
      properties: &token
        id: {type: string}
        name: {type: string}
        kind: {enum: [login, api]}
        created_at: {type: string, format: date-time}
        expires_at: {type: [string, "null"], format: date-time}
        used_at: {type: [string, "null"], format: date-time}

    NewToken:
      type: object
      required: [id, name, kind, created_at, expires_at, used_at, user, secret]
      properties:
        <<: *token
        user: {type: string}
        secret: {type: string, description: It is never shown again}

    Caller:
      type: object
      required: [user, actor, token, url]
      properties:
        user: {$ref: "#/components/schemas/User"}
        actor: {type: [string, "null"], description: The administrator who acts for that user}
        token:
          oneOf: [{$ref: "#/components/schemas/Token"}, {type: "null"}]
        url: {type: [string, "null"], description: The server's `team.url`}

    AuditEntry:
      type: object
      required: [id, time, user, for, address, token, action, status, job, detail]
      properties:
        id: {type: integer}
        time: {type: string, format: date-time}
        user: {type: [string, "null"], description: Who acted; null for a stranger}
        for: {type: [string, "null"], description: For whom an administrator acted}
        address: {type: [string, "null"]}
        token: {type: [string, "null"], description: Its id}
        action: {type: string, description: "A method and a path, or a few words for what was no request"}
        status: {type: [integer, "null"], description: Of the answer; null if the client left before it}
        job: {type: [integer, "null"]}
        detail: {type: [string, "null"]}

    # The console

    StoredPackage:
      type: object
      required: [id]
      properties:
        id: {$ref: "#/components/schemas/Hash"}
        source: {type: string, description: "It becomes a job's `package`, unless that is set"}
        files: {type: integer}
        size: {type: integer}
        has_python_files: {type: boolean, description: "It becomes a job's `install`, unless that is set"}
        warnings: {$ref: "#/components/schemas/Strings"}

    # Queues
    Quota:
      type: object
      description: A member for each measure that is limited. Memory is in bytes
      properties:
        gpus: &limit
          type: object
          required: [limit, used]
          properties:
            limit: {type: number}
            used: {type: number}
        npus: *limit
        cpus: *limit
        memory: *limit
        jobs: *limit
    Queue:
      type: object
      required: [name, description, default, cloud, group, gpu_model, max_time, max_grace, users, presets, priority,
                 max_priority, preemptible, quota, user_quota, running, waiting, capacity]
      properties:
        name: {type: string}
        description: {type: [string, "null"]}
        default: {type: boolean, description: For the caller}
        cloud: {type: string}
        group: {type: [string, "null"]}
        gpu_model: {type: [string, "null"]}
        max_time: {type: [number, "null"], description: Seconds}
        max_grace: {type: number, description: Seconds}
        users: {type: [array, "null"], items: {type: string}, description: Null if it is open to all}
        presets:
          type: array
          items:
            type: object
            required: [name, default, resources]
            properties:
              name: {type: string}
              default: {type: boolean}
              resources: {$ref: "#/components/schemas/Spec/properties/resources"}
        priority: {type: integer}
        max_priority: {type: integer}
        preemptible: {type: boolean}
        quota: {$ref: "#/components/schemas/Quota"}
        user_quota: {$ref: "#/components/schemas/Quota", description: The caller's in this queue}
        running: {type: integer, description: Jobs of all users}
        waiting: {type: integer}
        capacity:
          type: [object, "null"]
          description: Of the nodes with its model of GPU. Queues may share them
          required: [trouble, known, nodes, cpus, cpus_free, gpus, gpus_free, npus, npus_free, models, drivers, cuda]
          properties:
            trouble: {type: [string, "null"]}
            known: {type: boolean, description: False if the cloud does not tell its nodes}
            nodes: {type: integer}
            cpus: {type: number}
            cpus_free: {type: number}
            gpus: {type: number}
            gpus_free: {type: number}
            npus: {type: number}
            npus_free: {type: number}
            models: {$ref: "#/components/schemas/Strings"}
            drivers: {$ref: "#/components/schemas/Strings"}
            cuda: {$ref: "#/components/schemas/Strings"}
    Node:
      type: object
      required: [name, cloud, groups, state, cpus, cpus_free, devices, driver, cuda, drain, holders]
      properties:
        name: {type: string}
        cloud: {type: string}
        groups: {$ref: "#/components/schemas/Strings", description: Its partitions}
        state: {enum: [up, drained, down, unknown]}
        cpus: {type: [number, "null"]}
        cpus_free: {type: [number, "null"]}
        devices:
          type: array
          items:
            type: object
            required: [kind, model, count, free]
            properties:
              kind: {enum: [gpu, npu]}
              model: {type: [string, "null"]}
              count: {type: integer}
              free: {type: number}
        driver: {type: [string, "null"]}
        cuda: {type: [string, "null"], description: The newest that the driver supports}
        drain:
          type: [object, "null"]
          description: Null unless Stoker has drained it
          required: [at, by, reason]
          properties:
            at: {$ref: "#/components/schemas/Time"}
            by: {type: string}
            reason: {type: [string, "null"]}
        holders:
          type: array
          description: One for each task
          items:
            type: object
            required: [user, job, cpus, gpus, npus, devices]
            properties:
              user: {type: string}
              job: {type: [integer, "null"], description: "Null for another user's, except to an administrator"}
              cpus: {type: number}
              gpus: {type: number}
              npus: {type: integer}
              devices: {type: array, items: {type: integer}, description: "Their ids, where Stoker chooses them"}
    Hours:
      type: object
      required: [user, gpu_hours, npu_hours, cpu_hours, gpus_now, recent_use, weight, quota]
      properties:
        user: {type: string}
        gpu_hours: {type: number}
        npu_hours: {type: number}
        cpu_hours: {type: number}
        gpus_now: {type: number}
        recent_use: {type: number, description: "What fair share goes by, in GPU-hours; not of the period"}
        weight: {type: integer}
        quota: {$ref: "#/components/schemas/Quota"}

    # Secrets and keys
    StorageAddress: {type: string, description: "s3://[KEY@]BUCKET/PATH, or the same with fds://"}
    StoredName: {type: string, pattern: "^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$"}
    Secret:
      type: object
      required: [name, updated_at, readable]
      properties:
        name: {$ref: "#/components/schemas/StoredName"}
        updated_at: {$ref: "#/components/schemas/Time"}
        readable: {type: boolean, description: False if the server's key file is lost}
    StorageKey:
      type: object
      required: [name, updated_at, readable, endpoint, region, has_token]
      properties:
        name: {$ref: "#/components/schemas/StoredName"}
        updated_at: {$ref: "#/components/schemas/Time"}
        readable: {type: boolean, description: False if the server's key file is lost}
        endpoint: {type: [string, "null"]}
        region: {type: [string, "null"]}
        has_token: {type: boolean}

    # Datasets

    SharedDataset:
      type: object
      required: [name, cloud, size, modified_at]
      properties:
        name: {type: string, description: Of a folder or file in the cloud's /gdata}
        cloud: {type: string}
        size: {type: [integer, "null"], description: Only of a file}
        modified_at: {type: [string, "null"], format: date-time}
    CachedDataset:
      type: object
      required: [id, name, source, cloud, node, common, state, size, size_left, files, used_at, noted_at]
      properties:
        id: {type: string, description: The same on every node that has this version}
        name: {type: string, description: As the job that made the copy called it}
        source: {type: string}
        cloud: {type: string}
        node: {type: [string, "null"], description: Null for what was fetched to a cluster's shared folder}
        common: {type: boolean, description: It is in the cache that all users read}
        state: {enum: [ready, in-use, staging, partial, dropping]}
        size: {type: integer}
        size_left: {type: integer, description: An estimate of what is still to be copied}
        files: {type: integer}
        used_at: {type: [string, "null"], format: date-time}
        noted_at:
          type: [string, "null"]
          format: date-time
          description: On Slurm and Kubernetes, when the node last told of it; then `state` is never in-use

    # Files
    HomeEntry:
      type: object
      required: [name, type, mode, size, modified, target, version]
      properties:
        name: {type: string}
        type: {enum: [file, folder, link, other]}
        mode: {type: integer}
        size: {type: integer}
        modified: {type: integer, description: Nanoseconds since 1970}
        target: {type: [string, "null"], description: Of a link}
        version: {type: string, description: Changes whenever the file does}
    HomeListing:
      type: object
      required: [path, cloud, host, entry, entries, next]
      properties:
        path: {type: string, description: As a container has it}
        cloud: {type: string}
        host: {type: string}
        entry: {$ref: "#/components/schemas/HomeEntry"}
        entries: {type: array, description: By the bytes of their names, items: {$ref: "#/components/schemas/HomeEntry"}}
        next: {type: [string, "null"], description: "If there are more, the `after` for them"}
    HomeChange:
      type: object
      required: [path]
      properties:
        path: {type: string}
    HomeUpload:
      type: object
      required: [path, received]
      properties:
        path: {type: string}
        received: {type: integer}
    FileAccess:
      type: object
      required: [user, has_password, ftp, sftp]
      properties:
        user: {type: string}
        has_password: {type: boolean}
        ftp: &door
          type: [object, "null"]
          required: [host, port, fingerprint]
          properties:
            host: {type: string}
            port: {type: integer}
            fingerprint: {type: [string, "null"], description: "Of the host key, or of a certificate that Stoker made"}
        sftp: *door
    Disk:
      type: object
      required: [user, used, quota, is_default, measured_at, parts]
      properties:
        user: {type: string}
        used: {type: integer, description: "The bytes of all parts, and what has been uploaded since"}
        quota: {type: [integer, "null"]}
        is_default: {type: boolean}
        measured_at: {type: [string, "null"], format: date-time}
        parts:
          type: array
          items:
            type: object
            required: [kind, cloud, host, size, trouble]
            properties:
              kind: {enum: [home, jobs, packages, logs]}
              cloud: {type: [string, "null"], description: Null for what the server keeps}
              host: {type: [string, "null"]}
              size: {type: integer}
              trouble: {type: [string, "null"], description: Why the size is that of an earlier time}

    # Pages of jobs

    # Images
    Image:
      type: object
      description: A public one has only the required members
      required: [name, kind, reference, description]
      properties:
        name: {type: string, description: What a job's `image` may be}
        kind: {enum: [public, own]}
        reference: {type: string}
        description: {type: [string, "null"]}
        created_at: {type: string, format: date-time}
        versions: {type: integer}
        size: {type: integer, description: "Bytes in the layer that the commit added, before compression"}
        base: {type: string, description: The image of the job that was saved}
        job: {type: integer}
        digest: {type: [string, "null"], description: Of its manifest; null if only an engine has it}
        cloud: {type: [string, "null"], description: Where that engine is}
        site: {type: [string, "null"]}
    Commit:
      type: object
      required: [job, task, name, state, revision, step, done, total, notes, note_count, message, image]
      properties:
        job: {type: integer}
        task: {type: integer}
        name: {type: string}
        state: {enum: [running, done, failed]}
        revision: {type: integer}
        step: {type: string, description: "What it is doing, for people"}
        done: {type: integer, description: Bytes of that step}
        total: {type: integer, description: 0 if it is not known}
        notes: {type: array, items: {type: string}, description: The first 20 files that were left out or may be damaged}
        note_count: {type: integer}
        message: {type: [string, "null"], description: Why it failed}
        image:
          oneOf: [{$ref: "#/components/schemas/Image"}, {type: "null"}]
