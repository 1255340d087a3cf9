package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// New returns a tool whose arguments are decoded into In. Those that are nearly right
// are mended. Others that are unknown, of the wrong type, or required by the schema
// and missing are refused in words that let the model correct the call.
func New[In any](spec Spec, prepare func(context.Context, *Env, In) (*Action, error)) Tool {
	spec.Forgiving = true
	return Tool{Spec: spec, Prepare: func(ctx context.Context, env *Env, input json.RawMessage) (*Action, error) {
		var in In
		if err := decode(spec, mend(spec.Schema, input), &in); err != nil {
			return nil, err
		}
		return prepare(ctx, env, in)
	}}
}

func decode[In any](spec Spec, input json.RawMessage, in *In) error {
	var schema struct {
		Properties map[string]json.RawMessage `json:"properties"`
		Required   []string                   `json:"required"`
	}
	if err := json.Unmarshal(spec.Schema, &schema); err != nil {
		return fmt.Errorf("read the schema of %s: %w", spec.Name, err)
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal(input, &given); err != nil {
		return fmt.Errorf("the arguments of %s must be a JSON object", spec.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, known := schema.Properties[name]; !known {
			return fmt.Errorf("%s has no argument %q; it takes %s", spec.Name, name,
				strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", "))
		}
	}
	for _, name := range schema.Required {
		if value, ok := given[name]; !ok || bytes.Equal(value, []byte("null")) {
			return fmt.Errorf("%s needs the argument %q", spec.Name, name)
		}
	}
	err := json.Unmarshal(input, in)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("the argument %q of %s must be %s, not %s", wrong.Field, spec.Name, jsonType(wrong.Type), wrong.Value)
	}
	return err
}

func jsonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice, reflect.Array:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
