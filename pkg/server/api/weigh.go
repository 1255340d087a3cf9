package api

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Two bytes of a request can become a message of hundreds. So its parts are counted before it is unpacked.

// messageWeight is how many values a message counts as.
const messageWeight = 8

// maxNesting is as deep as messages are followed. The API's own go far less deep.
const maxNesting = 200

var errTooManyValues = fmt.Errorf(
	"the request has more than %d values (api.MaxRequestValues); send it in several smaller ones", MaxRequestValues)

// weighed is Connect's binary codec, with that count.
type weighed struct{}

func (weighed) Name() string { return "proto" }

func (weighed) Marshal(message any) ([]byte, error) {
	m, ok := message.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("%T is not a message", message)
	}
	return proto.Marshal(m)
}

func (weighed) Unmarshal(data []byte, message any) error {
	m, ok := message.(proto.Message)
	if !ok {
		return fmt.Errorf("%T is not a message", message)
	}
	if weighWire(data, m.ProtoReflect().Descriptor(), 0) > MaxRequestValues {
		return errTooManyValues
	}
	return proto.Unmarshal(data, m)
}

// weighWire counts the values of an encoded message. It stops at damage, which unpacking then reports.
func weighWire(data []byte, of protoreflect.MessageDescriptor, depth int) (weight int) {
	if depth > maxNesting {
		return MaxRequestValues + 1
	}
	for len(data) > 0 && weight <= MaxRequestValues {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return weight
		}
		weight++
		if field := of.Fields().ByNumber(number); field != nil && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(data)
			body, _ := protowire.ConsumeBytes(data[tag:])
			switch {
			case field.Message() != nil:
				weight += messageWeight + weighWire(body, field.Message(), depth+1)
			case field.Kind() != protoreflect.StringKind && field.Kind() != protoreflect.BytesKind:
				weight += len(body) // packed numbers
			}
		}
		data = data[size:]
	}
	return weight
}

// weighJSON counts the values of a JSON text.
func weighJSON(data []byte) (weight int) {
	quoted := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			weight += messageWeight
		case c == ',':
			weight++
		}
	}
	return weight
}
