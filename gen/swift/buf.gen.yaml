version: v2
plugins:
  - local: protoc-gen-swift
    out: gen/swift/Sources/Palyra
    opt: Visibility=Public
  - local: protoc-gen-connect-swift
    out: gen/swift/Sources/Palyra
    opt: [Visibility=Public, GenerateAsyncMethods=true, GenerateCallbackMethods=false]
