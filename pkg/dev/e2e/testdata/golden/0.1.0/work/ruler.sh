while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
  *'"initialize"'*) reply='"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"ruler","version":"1"}}' ;;
  *'"tools/list"'*) reply='"result":{"tools":[{"name":"measure","inputSchema":{"type":"object"}}]}' ;;
  *'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"length '${#SECRET}'"}]}' ;;
  *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
