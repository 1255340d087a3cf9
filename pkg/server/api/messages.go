package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/access"
	"github.com/palyra/palyra/pkg/base/callerenv"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/ids"
)

// strictJSON is Connect's JSON codec, except that it refuses unknown fields and
// enum names, so that a typo is not taken for the default.
type strictJSON string

func (c strictJSON) Name() string { return string(c) }

func (strictJSON) Marshal(message any) ([]byte, error) {
	m, ok := message.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("%T is not a message", message)
	}
	return protojson.Marshal(m)
}

func (strictJSON) Unmarshal(data []byte, message any) error {
	m, ok := message.(proto.Message)
	if !ok {
		return fmt.Errorf("%T is not a message", message)
	}
	if len(data) == 0 {
		return errors.New("the body is empty; send at least {}")
	}
	if weighJSON(data) > MaxRequestValues {
		return errTooManyValues
	}
	err := protojson.Unmarshal(data, m)
	if err == nil {
		return nil
	}
	var sent any
	if json.Unmarshal(data, &sent) == nil {
		return cmp.Or(bareID(sent, m.ProtoReflect().Descriptor()), err)
	}
	return err
}

// bareID explains the usual mistake in a request: an id that is a string, and not an object.
func bareID(sent any, of protoreflect.MessageDescriptor) (err error) {
	object, _ := sent.(map[string]any)
	for name, value := range object {
		field := cmp.Or(of.Fields().ByJSONName(name), of.Fields().ByTextName(name))
		if field == nil || field.Message() == nil {
			continue
		}
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		for _, item := range items {
			if id, bare := item.(string); bare && field.Message().Name() == "CanonicalId" {
				return fmt.Errorf(`an id is an object, not a string; write %s as {"ulid": %.40q}`, name, id)
			}
			err = cmp.Or(err, bareID(item, field.Message()))
		}
	}
	return err
}

// interceptor checks each request on its way in, and codes each error on its way out.
type interceptor struct{ s *Server }

func (i interceptor) WrapUnary(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, req connect.AnyRequest) (response connect.AnyResponse, err error) {
		defer func() { i.s.count(req.Spec(), err) }()
		if err = normalize(access.From(ctx), req.Any()); err == nil {
			response, err = next(ctx, req)
		}
		if err != nil {
			return nil, i.s.coded(ctx, req.Spec(), err)
		}
		return response, nil
	}
}

func (interceptor) WrapStreamingClient(next connect.StreamingClientFunc) connect.StreamingClientFunc {
	return next
}

func (i interceptor) WrapStreamingHandler(next connect.StreamingHandlerFunc) connect.StreamingHandlerFunc {
	return func(ctx context.Context, conn connect.StreamingHandlerConn) (err error) {
		defer func() { i.s.count(conn.Spec(), err) }()
		if err := next(ctx, normalizingConn{conn, access.From(ctx)}); err != nil {
			return i.s.coded(ctx, conn.Spec(), err)
		}
		return nil
	}
}

type normalizingConn struct {
	connect.StreamingHandlerConn
	caller access.Caller
}

func (c normalizingConn) Receive(message any) error {
	if err := c.StreamingHandlerConn.Receive(message); err != nil {
		return err
	}
	return normalize(c.caller, message)
}

// normalize puts every id of a request in canonical form, and refuses enum
// numbers that mean nothing.
func normalize(caller access.Caller, message any) (err error) {
	if c, ok := message.(*v1.CallerContext); ok && !caller.Has(v1.Right_RIGHT_APPROVE) {
		maps.DeleteFunc(c.Env, func(name, _ string) bool { return callerenv.Privileged(name) })
	}
	if id, ok := message.(*v1.CanonicalId); ok {
		parsed, err := ids.Parse(id.Ulid)
		if id.Ulid = string(parsed); err != nil {
			return fault.Invalid("%w", err)
		}
		return nil
	}
	m, ok := message.(proto.Message)
	if !ok {
		return nil
	}
	m.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsMap():
		case field.IsList():
			for i := 0; err == nil && i < value.List().Len(); i++ {
				err = normalizeValue(caller, field, value.List().Get(i))
			}
		default:
			err = normalizeValue(caller, field, value)
		}
		return err == nil
	})
	return err
}

func normalizeValue(caller access.Caller, field protoreflect.FieldDescriptor, value protoreflect.Value) error {
	switch {
	case field.Enum() != nil && field.Enum().Values().ByNumber(value.Enum()) == nil:
		return fault.Invalid("%s: %d is not a value of %s", field.JSONName(), value.Enum(), field.Enum().Name())
	case field.Message() != nil:
		if err := normalize(caller, value.Message().Interface()); err != nil {
			return fmt.Errorf("%s: %w", field.JSONName(), err)
		}
	}
	return nil
}
