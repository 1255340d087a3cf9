version: v2
modules:
  - path: proto
lint:
  use: [STANDARD, COMMENTS]
  except:
    # Several RPCs share RunRequest and RunStreamEvent, so that one client loop serves them all.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use: [FILE]
