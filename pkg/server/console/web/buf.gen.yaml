# Run from the repository's root, by `task console`.
version: v2
clean: true
plugins:
  - local: pkg/server/console/web/node_modules/.bin/protoc-gen-es
    out: pkg/server/console/web/src/gen
    opt: [target=js+dts, import_extension=js]
