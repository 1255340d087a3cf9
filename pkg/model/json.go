package model

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// Streams are read with gjson: it is several times as fast as encoding/json
// on small events, and takes a field of an unexpected type in its stride.

// validJSON leaves long texts to encoding/json, which bounds their nesting.
func validJSON(s string) bool {
	if len(s) > 8<<10 {
		return json.Valid([]byte(s))
	}
	return gjson.Valid(s)
}

func isObject(s string) bool {
	return strings.HasPrefix(strings.TrimLeft(s, " \t\r\n"), "{") && validJSON(s)
}

// rawJSON encodes one of this package's wire types. Those can fail only on a
// broken RawMessage, and each was checked on its way in.
func rawJSON[T any](v T) json.RawMessage {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if enc.Encode(v) != nil {
		return nil
	}
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

// replayField reads one field of a part's Replay.
func replayField(p Part, name string) gjson.Result { return gjson.GetBytes(p.Replay, name) }

func dataURL(image Image) string {
	return "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
}
