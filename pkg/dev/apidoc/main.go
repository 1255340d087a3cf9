// Apidoc turns a descriptor set on standard input into docs/api-reference.md.
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/output"
)

func main() {
	files, err := read(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print("# API reference\n\nGenerated from proto/ by `task gen`. [Calling the API](api.md) has examples. Fields are shown by their JSON names.\n")
	for _, file := range files {
		each(file.Services(), service)
	}
	fmt.Print("\n## Messages\n")
	for _, file := range files {
		each(file.Messages(), message)
	}
	fmt.Print("\n## Enums\n")
	for _, file := range files {
		each(file.Enums(), enum)
	}
}

func read(r io.Reader) ([]protoreflect.FileDescriptor, error) {
	var set descriptorpb.FileDescriptorSet
	data, err := io.ReadAll(r)
	if err == nil {
		err = proto.Unmarshal(data, &set)
	}
	if err != nil {
		return nil, err
	}
	registry, err := protodesc.NewFiles(&set)
	var files []protoreflect.FileDescriptor
	for _, file := range set.File {
		if err == nil && file.GetPackage() == "palyra.v1" {
			var found protoreflect.FileDescriptor
			found, err = registry.FindFileByPath(file.GetName())
			files = append(files, found)
		}
	}
	return files, err
}

type list[T any] interface {
	Len() int
	Get(int) T
}

func each[T any](all list[T], visit func(T)) {
	for i := range all.Len() {
		visit(all.Get(i))
	}
}

func comment(d protoreflect.Descriptor) string {
	text := strings.Join(strings.Fields(d.ParentFile().SourceLocations().ByDescriptor(d).LeadingComments), " ")
	return strings.NewReplacer("|", `\|`, "*", `\*`, "<", "&lt;").Replace(text)
}

func link(d protoreflect.Descriptor) string {
	if d.ParentFile().Package() != "palyra.v1" {
		return string(d.Name())
	}
	return fmt.Sprintf("[%s](#%s)", d.Name(), strings.ToLower(string(d.Name())))
}

func service(s protoreflect.ServiceDescriptor) {
	fmt.Printf("\n## %s\n\n%s\n\n| RPC | Takes | Gives | Right | |\n|---|---|---|---|---|\n", s.Name(), comment(s))
	stream := map[bool]string{true: "stream "}
	each(s.Methods(), func(m protoreflect.MethodDescriptor) {
		right, _ := proto.GetExtension(m.Options(), v1.E_Right).(v1.Right)
		fmt.Printf("| %s | %s%s | %s%s | %s | %s |\n", m.Name(), stream[m.IsStreamingClient()], link(m.Input()),
			stream[m.IsStreamingServer()], link(m.Output()), output.Word(right), comment(m))
	})
}

func message(m protoreflect.MessageDescriptor) {
	fmt.Printf("\n### %s\n\n%s\n", m.Name(), comment(m))
	if m.Fields().Len() > 0 {
		fmt.Print("\n| Field | Type | |\n|---|---|---|\n")
	}
	each(m.Fields(), func(f protoreflect.FieldDescriptor) {
		choice := ""
		if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
			choice = fmt.Sprintf(" (one of `%s`)", oneof.Name())
		}
		fmt.Printf("| %s | %s%s | %s |\n", f.JSONName(), typeOf(f), choice, comment(f))
	})
}

func typeOf(f protoreflect.FieldDescriptor) string {
	name := f.Kind().String()
	switch {
	case f.IsMap():
		return fmt.Sprintf("map of %s to %s", typeOf(f.MapKey()), typeOf(f.MapValue()))
	case f.Message() != nil:
		name = link(f.Message())
	case f.Enum() != nil:
		name = link(f.Enum())
	}
	if f.IsList() {
		return "list of " + name
	}
	return name
}

func enum(e protoreflect.EnumDescriptor) {
	fmt.Printf("\n### %s\n\n%s\n\n| Value | |\n|---|---|\n", e.Name(), comment(e))
	each(e.Values(), func(v protoreflect.EnumValueDescriptor) { fmt.Printf("| %s | %s |\n", v.Name(), comment(v)) })
}
