package reflection

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// vendored is the prefix under which connect's health service registers its
// protos, so as not to clash with gRPC's own. Clients know them without it.
const vendored = "connectext."

func fileOfSymbol(name string) (protoreflect.FileDescriptor, error) {
	for _, prefix := range []string{"", vendored} {
		if d, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(prefix + name)); err == nil {
			return d.ParentFile(), nil
		}
	}
	return nil, fmt.Errorf("there is no symbol %.200q", name)
}

func fileOfExtension(extended string, number protoreflect.FieldNumber) (protoreflect.FileDescriptor, error) {
	x, err := protoregistry.GlobalTypes.FindExtensionByNumber(protoreflect.FullName(extended), number)
	if err != nil {
		return nil, err
	}
	return x.TypeDescriptor().ParentFile(), nil
}

// withImports adds a file to a FileDescriptorResponse, and then what it needs.
func withImports(response message, file protoreflect.FileDescriptor, added map[string]bool) (message, error) {
	if added[file.Path()] {
		return response, nil
	}
	added[file.Path()] = true
	data, err := encode(file)
	response = response.bytes(1, data)
	for i := 0; err == nil && i < file.Imports().Len(); i++ {
		response, err = withImports(response, file.Imports().Get(i), added)
	}
	return response, err
}

// encode returns a FileDescriptorProto. Each generated message carries its file's.
func encode(file protoreflect.FileDescriptor) ([]byte, error) {
	var carrier interface{ Descriptor() ([]byte, []int) }
	if file.Messages().Len() > 0 {
		if t, err := protoregistry.GlobalTypes.FindMessageByName(file.Messages().Get(0).FullName()); err == nil {
			carrier, _ = t.Zero().Interface().(interface{ Descriptor() ([]byte, []int) })
		}
	}
	if carrier == nil {
		return nil, fmt.Errorf("%s has no generated message", file.Path())
	}
	zipped, _ := carrier.Descriptor()
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	if err != nil || !strings.HasPrefix(string(file.Package()), vendored) {
		return data, err
	}
	return unvendor(data)
}

func unvendor(data []byte) ([]byte, error) {
	file := new(descriptorpb.FileDescriptorProto)
	if err := proto.Unmarshal(data, file); err != nil {
		return nil, err
	}
	names := []*string{file.Package}
	for _, m := range file.MessageType {
		for _, field := range m.Field {
			names = append(names, field.TypeName)
		}
	}
	for _, service := range file.Service {
		for _, method := range service.Method {
			names = append(names, method.InputType, method.OutputType)
		}
	}
	for _, name := range names {
		if name != nil {
			*name = strings.Replace(*name, vendored, "", 1)
		}
	}
	return proto.Marshal(file)
}
