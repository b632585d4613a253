openapi: 3.0.3
info:
  title: agentfix
  version: "1"
  description: Start runs, watch them, follow up and stop them. Later releases may add fields.
servers:
  - url: /api/v1
security:
  - token: []

paths:
  /openapi.yaml:
    get:
      operationId: describe
      summary: This description
      responses:
        "200":
          description: The description.
          content: {application/yaml: {}}
        default: {$ref: "#/components/responses/Error"}

  /runs:
    get:
      operationId: listRuns
      summary: List runs, newest first
      parameters:
        - {name: repository, in: query, description: OWNER/NAME., schema: {type: string}}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
        - {name: before, in: query, description: The `next` of the previous page., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 30}}
      responses:
        "200":
          description: One page. Its runs have no `turns` or `linked`.
          content:
            application/json:
              schema:
                type: object
                required: [runs]
                properties:
                  runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
                  next: {type: string, description: Absent on the last page.}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: startRun
      summary: Start a run, or linked runs
      description: An issue whose run has no pull request yet, or an open one, gets another turn of that run.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Order"}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Error"}

  /runs/{id}:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: getRun
      summary: Read a run
      responses:
        "200":
          description: The run.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Run"}
        default: {$ref: "#/components/responses/Error"}

  /runs/{id}/events:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: listEvents
      summary: Read or follow the timeline
      parameters:
        - {name: after, in: query, description: Only events with a greater `seq`., schema: {type: integer, minimum: 0}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 200}}
        - {name: Last-Event-ID, in: header, description: Takes the place of `after`., schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: One page, which ends early at 1 MB, or a stream for a client that accepts it.
          content:
            application/json:
              schema:
                type: object
                required: [events]
                properties:
                  events: {type: array, items: {$ref: "#/components/schemas/Event"}}
                  next: {type: integer, description: The `after` of the next page. Absent on the last.}
            text/event-stream:
              schema:
                type: string
                description: >-
                  Each `message` holds an Event, and its id is the `seq`. Once the run has its outcome,
                  an `end` event holds its `state` and the stream closes.
        default: {$ref: "#/components/responses/Error"}

  /runs/{id}/patch:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: getPatch
      summary: Download the latest patch
      parameters:
        - {name: turn, in: query, description: Go back to this turn's., schema: {type: string}}
      responses:
        "200":
          description: What the latest turn with a change did to the commit that it began on, for `git apply`.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /runs/{id}/messages:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: followUp
      summary: Steer the turn under way, answer a question, or start another turn
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                message: {type: string, description: Up to 64 KB.}
                text: {type: string, description: Another name for `message`.}
                body: {type: string, description: Another name for `message`.}
                prompt: {type: string, description: Another name for `message`.}
                stacked: {type: boolean, description: Start a new run whose pull request is based on this run's branch.}
                retry: {type: boolean, description: Try again with no message.}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Error"}

  /runs/{id}/publish:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: publishRun
      summary: Approve and publish the work that a turn holds
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [turn]
              properties:
                turn: {type: string, description: "The run's `held.turn`. If the run has moved on, the answer is 409."}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Error"}

  /runs/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: cancelRun
      summary: Stop the turn that is queued or under way
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The server's AGENTFIX_API_TOKEN.}

  parameters:
    ID: {name: id, in: path, required: true, schema: {type: string}}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: The same key and body return the same answer and start nothing. With another body, the answer is 409.
      schema: {type: string, maxLength: 255}

  responses:
    Accepted:
      description: The request is stored.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Accepted"}
    Error:
      description: >-
        400 bad input, 401 no or wrong token, 403 an owner that is not served, 404 no such run or patch, 405 another method,
        409 a reused key or a run that cannot do this now, 413 a body above 1 MB, 422 GitHub has no such repository or
        open issue, 500 a fault of the server, 502 a fault of GitHub.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {type: string}
              field: {type: string, description: "The field, parameter or header at fault."}

  schemas:
    Order:
      type: object
      description: It needs a repository, and an issue or a prompt.
      additionalProperties: false
      properties:
        repository: {type: string, example: example/project}
        repositories:
          type: array
          description: Each gets a linked run with its own pull request.
          maxItems: 20
          items: {type: string}
        issue: {type: integer, minimum: 1, description: "In `repository`, or else in the first of `repositories`."}
        prompt: {type: string, description: "The task, of up to 64 KB. Beside an issue, further instructions."}
        rubric: {type: array, maxItems: 50, items: {type: string, minLength: 1, maxLength: 2000}}
        max_iterations: {type: integer, minimum: 1, maximum: 20}
        base: {type: string}
        draft: {type: boolean}
        workflow: {type: string}

    Accepted:
      type: object
      required: [id, status_path]
      properties:
        id: {type: string}
        status_path: {type: string}
        runs:
          type: array
          description: All the linked runs, when several were started.
          items: {$ref: "#/components/schemas/Accepted"}

    State:
      type: string
      enum: [queued, working, satisfied, max_iterations_reached, limit_reached, unverified, grader_failed,
        no_change, question, planned, gave_up, cancelled, failed]

    Run:
      type: object
      required: [id, repository, title, state, pull_request, criteria, usage, created_at, updated_at]
      properties:
        id: {type: string}
        repository: {type: string}
        issue: {type: integer}
        issue_url: {type: string}
        title: {type: string}
        state: {$ref: "#/components/schemas/State"}
        base: {type: string}
        branch: {type: string}
        pull_request:
          type: object
          nullable: true
          required: [number, url, state]
          properties:
            number: {type: integer}
            url: {type: string}
            state: {type: string, enum: [draft, open, merged, closed]}
        criteria:
          type: array
          description: Those of the latest turn that was graded.
          items: {$ref: "#/components/schemas/Criterion"}
        usage: {$ref: "#/components/schemas/Usage"}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        held:
          type: object
          description: Finished work that waits to be published.
          required: [turn]
          properties:
            turn: {type: string}
            build_diff: {type: string, description: The part that needs a person's approval.}
        turns: {type: array, items: {$ref: "#/components/schemas/Turn"}}
        linked: {type: array, items: {$ref: "#/components/schemas/Run"}}

    Turn:
      type: object
      required: [id, state, trigger, started_at]
      properties:
        id: {type: string}
        state: {$ref: "#/components/schemas/State"}
        trigger: {type: string, enum: [label, command, answer, api, review, ci, conflict]}
        sender: {type: string}
        asked: {type: string}
        started_at: {type: string, format: date-time}
        ended_at: {type: string, format: date-time}
        result:
          type: object
          description: What `agentfix run --json` prints.
          additionalProperties: true
          required: [outcome, tests_passed, summary, usage]
          properties:
            outcome: {$ref: "#/components/schemas/State"}
            tests_passed: {type: boolean}
            summary: {type: string}
            reason: {type: string}
            remedy: {type: string}
            blocked_hosts: {type: array, items: {type: string}}
            proof: {type: object, additionalProperties: true}
            criteria: {type: array, items: {$ref: "#/components/schemas/Criterion"}}
            usage: {$ref: "#/components/schemas/Usage"}

    Criterion:
      type: object
      required: [id, criterion, pass, evidence]
      properties:
        id: {type: string}
        criterion: {type: string}
        pass: {type: boolean}
        evidence: {type: string}
        overridden: {type: boolean, description: It passes only on a maintainer's explicit instruction.}

    Usage:
      type: object
      required: [calls, input_tokens, output_tokens, cost_usd]
      properties:
        calls: {type: integer}
        input_tokens: {type: integer, description: Cached tokens included.}
        cached_tokens: {type: integer}
        cache_write_tokens: {type: integer}
        output_tokens: {type: integer}
        cost_usd: {type: number}
        unpriced_tokens: {type: integer, description: "Used at an unknown price, and so not in `cost_usd`."}

    Event:
      type: object
      required: [seq, turn, at, kind]
      properties:
        seq: {type: integer}
        turn: {type: string}
        at: {type: string, format: date-time}
        kind: {type: string, enum: [phase, model, tool, output, note]}
        actor: {type: string, enum: [worker, grader]}
        tool: {type: string}
        text: {type: string}
        outage: {type: string, description: "On a note that the model's provider is waited for: how the call failed."}
        attempt: {type: integer}
        usage: {$ref: "#/components/schemas/Usage"}
