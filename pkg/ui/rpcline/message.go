package rpcline

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
)

// message is what the envelope of a line says.
type message struct {
	// id is nil unless the message has a valid one that an error can answer.
	id      json.RawMessage
	request bool
	// complaint marks the peer's error about a line that it could not read.
	complaint bool
}

// parse checks the envelope of a line of JSON.
func parse(line []byte) (m message, _ error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(line, &fields) != nil {
		return m, errors.New("a message must be a JSON object; batches are not supported")
	}
	id, params := fields["id"], fields["params"]
	answer := fields["method"] == nil && (fields["result"] != nil || fields["error"] != nil)
	if m.complaint = answer && !validID(id); validID(id) && !answer {
		m.id, m.request = id, true
	}
	var method string
	switch {
	case string(fields["jsonrpc"]) != `"2.0"`:
		return m, errors.New(`a message must have "jsonrpc": "2.0"`)
	case id != nil && !validID(id):
		return m, errors.New("an id must be a string or a whole number")
	case answer:
		return m, nil
	case json.Unmarshal(fields["method"], &method) != nil || method == "":
		return m, errors.New("a message must have a method, a result or an error")
	case fields["error"] != nil || fields["result"] != nil:
		return m, errors.New("a message with a method may have no result or error")
	case params != nil && !bytes.ContainsAny(params[:1], "{[n"):
		return m, errors.New("params must be an object")
	}
	return m, nil
}

// validID takes strings, and the whole numbers that JavaScript holds exactly.
func validID(id json.RawMessage) bool {
	_, err := strconv.ParseInt(string(id), 10, 54)
	return json.Valid(id) && (err == nil || id[0] == '"')
}

// guessID finds the id of a request that was too long to keep, so that its
// sender does not wait for ever. Senders put it before the params, or last.
func guessID(head, tail []byte) json.RawMessage {
	d := json.NewDecoder(bytes.NewReader(head))
	_, err := d.Token()
	for err == nil {
		var value json.RawMessage
		var name json.Token
		if name, err = d.Token(); err == nil {
			err = d.Decode(&value)
		}
		if name == "id" && validID(value) {
			return value
		}
	}
	var last struct{ ID json.RawMessage }
	if at := bytes.LastIndex(tail, []byte(`"id"`)); at >= 0 && json.Unmarshal(append([]byte("{"), tail[at:]...), &last) == nil && validID(last.ID) {
		return last.ID
	}
	return nil
}
