// Package reflection serves gRPC server reflection.
//
// connectrpc.com/grpcreflect would do, but it builds descriptors as it is
// initialized, and so made every command a tenth slower. For the same reason the
// protocol's two messages have no generated code here: they travel as the
// unknown fields of an Empty.
package reflection

import (
	"context"
	"errors"
	"io"
	"net/http"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"
)

// The fields of ServerReflectionRequest.
const (
	askHost             = 1
	askFileByName       = 3
	askFileOfSymbol     = 4
	askFileOfExtension  = 5
	askExtensionNumbers = 6
	askServices         = 7
)

// The fields of ServerReflectionResponse.
const (
	tellHost             = 1
	tellRequest          = 2
	tellFiles            = 4
	tellExtensionNumbers = 5
	tellServices         = 6
	tellError            = 7
)

// Mount serves both versions of the protocol, which differ only in name.
func Mount(mux *http.ServeMux, services []string, options ...connect.HandlerOption) {
	serve := func(_ context.Context, stream *connect.BidiStream[emptypb.Empty, emptypb.Empty]) error {
		for {
			request, err := stream.Receive()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			response := new(emptypb.Empty)
			response.ProtoReflect().SetUnknown(protoreflect.RawFields(respond(request.ProtoReflect().GetUnknown(), services)))
			if err := stream.Send(response); err != nil {
				return err
			}
		}
	}
	for _, version := range []string{"v1", "v1alpha"} {
		procedure := "/grpc.reflection." + version + ".ServerReflection/ServerReflectionInfo"
		mux.Handle(procedure, connect.NewBidiStreamHandler(procedure, serve, options...))
	}
}

func respond(request []byte, services []string) message {
	asked := fields(request)
	response := message{}.bytes(tellHost, asked[askHost]).bytes(tellRequest, request)
	field, body, err := answer(asked, services)
	if err != nil {
		return response.bytes(tellError, message{}.number(1, uint64(connect.CodeNotFound)).bytes(2, []byte(err.Error())))
	}
	return response.bytes(field, body)
}

func answer(asked map[protowire.Number][]byte, services []string) (field protowire.Number, body message, err error) {
	var file protoreflect.FileDescriptor
	switch {
	case asked[askServices] != nil:
		for _, name := range services {
			body = body.bytes(1, message{}.bytes(1, []byte(name)))
		}
		return tellServices, body, nil
	case asked[askExtensionNumbers] != nil:
		body = body.bytes(1, asked[askExtensionNumbers])
		protoregistry.GlobalTypes.RangeExtensionsByMessage(protoreflect.FullName(asked[askExtensionNumbers]), func(x protoreflect.ExtensionType) bool {
			body = body.number(2, uint64(x.TypeDescriptor().Number()))
			return true
		})
		return tellExtensionNumbers, body, nil
	case asked[askFileByName] != nil:
		file, err = protoregistry.GlobalFiles.FindFileByPath(string(asked[askFileByName]))
	case asked[askFileOfSymbol] != nil:
		file, err = fileOfSymbol(string(asked[askFileOfSymbol]))
	case asked[askFileOfExtension] != nil:
		extension := fields(asked[askFileOfExtension])
		number, _ := protowire.ConsumeVarint(extension[2])
		file, err = fileOfExtension(string(extension[1]), protowire.Number(number))
	default:
		err = errors.New("the request asks for nothing that this server knows")
	}
	if err == nil {
		body, err = withImports(nil, file, map[string]bool{})
	}
	return tellFiles, body, err
}

// message is a protobuf message in the making.
type message []byte

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) number(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

// fields returns each field's content, up to the first that is malformed. That of
// an empty field is not nil.
func fields(data []byte) map[protowire.Number][]byte {
	all := map[protowire.Number][]byte{}
	for {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return all
		}
		_, _, tag := protowire.ConsumeTag(data)
		if all[number] = data[tag:size]; kind == protowire.BytesType {
			all[number], _ = protowire.ConsumeBytes(data[tag:size])
		}
		data = data[size:]
	}
}
