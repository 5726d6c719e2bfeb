asyncapi: 3.0.0
id: urn:stream-fs
info:
  title: stream-fs
  version: 0.1.0
  description: >-
    Workers read row events and publish each dataset's reduct: the smallest set of columns that explains its label.
    A subscriber with `isolation.level=read_committed` sees each update, alert and dead letter exactly once.
defaultContentType: application/json

servers:
  local:
    host: 127.0.0.1:9092
    protocol: kafka
    description: The broker of docker-compose.yml.

channels:
  events:
    address: "{prefix}.events"
    description: An event that arrives on another partition than its dataset's home is forwarded there.
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      event: {$ref: "#/components/messages/event"}
    bindings:
      kafka:
        topicConfiguration: {cleanup.policy: [delete], max.message.bytes: 8388608}
  reducts:
    address: "{prefix}.reducts"
    description: Compacted after a week, so that a dataset's newest update stays for good.
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      update: {$ref: "#/components/messages/update"}
    bindings:
      kafka:
        topicConfiguration: {cleanup.policy: [compact], max.message.bytes: 8388608}
  alerts:
    address: "{prefix}.alerts"
    description: What needs attention, whether or not the reduct has changed.
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      alert: {$ref: "#/components/messages/alert"}
    bindings:
      kafka:
        topicConfiguration: {cleanup.policy: [delete], retention.ms: 31536000000, max.message.bytes: 8388608}
  deadLetters:
    address: "{prefix}.dead-letters"
    description: Messages that a worker or a bridge has rejected.
    parameters:
      prefix: {$ref: "#/components/parameters/prefix"}
    messages:
      deadLetter: {$ref: "#/components/messages/deadLetter"}
    bindings:
      kafka:
        topicConfiguration: {cleanup.policy: [delete], retention.ms: 2592000000, max.message.bytes: 8388608}

operations:
  applyEvents:
    action: receive
    channel: {$ref: "#/channels/events"}
    bindings:
      kafka:
        groupId: {type: string, description: "`PREFIX.workers`", default: stream-fs.workers}
  publishUpdates:
    action: send
    summary: When the set of features changes, and on `report` and `drop`.
    channel: {$ref: "#/channels/reducts"}
  publishAlerts:
    action: send
    summary: Each is raised once, and later cleared.
    channel: {$ref: "#/channels/alerts"}
  rejectMessages:
    action: send
    channel: {$ref: "#/channels/deadLetters"}

components:
  parameters:
    prefix: {description: The commands' `--prefix`., default: stream-fs}

  schemas:
    # What the `settings` of a `configure` event may hold.
    settings:
      schemaFormat: application/schema+json;version=draft-07
      schema: {$ref: settings.schema.json}

  messages:
    event:
      summary: One change to a dataset, as a JSON or a msgpack map.
      payload:
        schemaFormat: application/schema+json;version=draft-07
        schema: {$ref: event.schema.json}
      bindings:
        kafka:
          key: {type: string, description: "The dataset's name, which counts if the event has no `dataset`. A message with no key is rejected, unless the topic has one partition."}
      examples:
        - payload: {op: add, dataset: loans, id: a17, values: {age: 31, city: Oslo, debt: null}, label: repaid}
        - payload: {op: configure, dataset: loans, settings: {window: 10000}}

    update:
      summary: A dataset's whole reduct, as JSON, or as msgpack from workers run with `--encoding msgpack`.
      payload:
        schemaFormat: application/schema+json;version=draft-07
        schema: {$ref: update.schema.json}
      bindings:
        kafka:
          key: {type: string, description: The dataset's name.}

    alert:
      summary: An alert that is raised or cleared, encoded as updates are.
      payload:
        schemaFormat: application/schema+json;version=draft-07
        schema: {$ref: alert.schema.json}
      bindings:
        kafka:
          key: {type: string, description: The dataset's name.}
      examples:
        - payload:
            {dataset: loans, sequence: 18250, kind: column-missing, features: [income], state: raised,
             text: "income is missing in 98% of the newest 500 rows, against 1% before"}

    deadLetter:
      summary: The rejected message's own key and bytes, cut if they would not fit. Each header is UTF-8 text.
      contentType: application/octet-stream
      payload: {type: string, format: binary}
      headers:
        type: object
        required:
          [stream-fs.format, stream-fs.cause, stream-fs.topic, stream-fs.partition, stream-fs.offset, stream-fs.bytes]
        properties:
          stream-fs.format: {type: string, const: "1", description: The version of this format.}
          stream-fs.cause: {type: string, description: Why it was rejected. It quotes no cell or label.}
          stream-fs.dataset: {type: string, description: "Its dataset, if that is known."}
          stream-fs.topic: {type: string, description: The topic that it came from.}
          stream-fs.partition: {type: string, pattern: "^[0-9]+$", description: Its partition there.}
          stream-fs.offset: {type: string, pattern: "^[0-9]+$", description: Its offset there.}
          stream-fs.bytes: {type: string, pattern: "^[0-9]+$", description: Its size before any cut.}
