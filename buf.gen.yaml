version: v2
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: github.com/palyra/palyra/gen/go
plugins:
  - local: [go, run, google.golang.org/protobuf/cmd/protoc-gen-go]
    out: gen/go
    opt: paths=source_relative
  - local: [go, run, connectrpc.com/connect/cmd/protoc-gen-connect-go]
    out: gen/go
    opt: [paths=source_relative, simple]
