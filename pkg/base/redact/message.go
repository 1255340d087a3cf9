package redact

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Holds reports whether data has anything that String would mask. It lets a caller pass over
// an encoded message, whose strings stand in it as they are, without taking it apart.
func (r *Redactor) Holds(data []byte) bool {
	x, text := r.current(), string(data)
	masks, _ := x.scan(text, 0, 0, true)
	if len(masks) > 0 {
		return true
	}
	// The bytes around a string may look like letters, and hide where a word begins or ends.
	return slices.ContainsFunc(x.words, func(word string) bool { return strings.Contains(text, word) })
}

// Message masks every string in m, and reports whether that changed any.
// isJSON picks the fields whose text must stay valid JSON.
func (r *Redactor) Message(m protoreflect.Message, isJSON func(protoreflect.FieldDescriptor) bool) (changed bool) {
	// visit returns v masked, and sets changed. A message is changed in place.
	visit := func(field protoreflect.FieldDescriptor, v protoreflect.Value) protoreflect.Value {
		if field.Message() != nil {
			changed = r.Message(v.Message(), isJSON) || changed
		}
		if field.Kind() != protoreflect.StringKind {
			return v
		}
		masked := ""
		if isJSON(field) {
			masked = string(r.JSON([]byte(v.String())))
		} else {
			masked = r.String(v.String())
		}
		changed = changed || masked != v.String()
		return protoreflect.ValueOfString(masked)
	}
	m.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		switch {
		case field.IsMap():
			v.Map().Range(func(key protoreflect.MapKey, item protoreflect.Value) bool {
				v.Map().Set(key, visit(field.MapValue(), item))
				return true
			})
		case field.IsList():
			for i := range v.List().Len() {
				v.List().Set(i, visit(field, v.List().Get(i)))
			}
		default:
			m.Set(field, visit(field, v))
		}
		return true
	})
	return changed
}
