package reflection

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

// ask opens a stream with connect's own reflection client.
func ask(t *testing.T, services ...string) *grpcreflect.ClientStream {
	mux := http.NewServeMux()
	Mount(mux, services)
	server := httptest.NewUnstartedServer(mux)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	stream := grpcreflect.NewClient(server.Client(), server.URL, connect.WithGRPC()).NewStream(t.Context())
	t.Cleanup(func() { _, _ = stream.Close() })
	return stream
}

func TestEveryServiceIsDescribedWithAllThatItImports(t *testing.T) {
	services := []string{grpchealth.HealthV1ServiceName}
	protoregistry.GlobalFiles.RangeFilesByPackage("palyra.v1", func(f protoreflect.FileDescriptor) bool {
		for i := range f.Services().Len() {
			services = append(services, string(f.Services().Get(i).FullName()))
		}
		return true
	})
	stream := ask(t, services...)
	listed, err := stream.ListServices()
	if err != nil || len(listed) != len(services) || len(listed) < 2 {
		t.Fatalf("listed %v (%v), want %v", listed, err, services)
	}
	for _, name := range listed {
		files, err := stream.FileContainingSymbol(name)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		linked, err := protodesc.NewFiles(&descriptorpb.FileDescriptorSet{File: files})
		if err == nil {
			_, err = linked.FindDescriptorByName(name)
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFilesAndExtensionsAreFoundAndAMissKeepsTheStream(t *testing.T) {
	stream, right := ask(t), v1.E_Right.TypeDescriptor()
	if _, err := stream.FileContainingSymbol("no.Such"); connect.CodeOf(err) != connect.CodeNotFound {
		t.Errorf("an unknown symbol gave %v", err)
	}
	path := right.ParentFile().Path()
	if files, err := stream.FileByFilename(path); err != nil || files[0].GetName() != path {
		t.Errorf("%s by name: %v", path, err)
	}
	if files, err := stream.FileContainingExtension(right.ContainingMessage().FullName(), right.Number()); err != nil || files[0].GetName() != path {
		t.Errorf("%s by its extension: %v", path, err)
	}
	if numbers, err := stream.AllExtensionNumbers(right.ContainingMessage().FullName()); err != nil || !slices.Contains(numbers, right.Number()) {
		t.Errorf("the extensions are %v (%v), want %d among them", numbers, err, right.Number())
	}
}

func FuzzEveryRequestGetsOneAnswer(f *testing.F) {
	f.Add([]byte(message{}.bytes(askServices, nil)))
	f.Add([]byte(message{}.bytes(askFileOfSymbol, []byte("palyra.v1.Run"))))
	f.Add([]byte(message{}.bytes(askFileOfExtension, message{}.bytes(1, []byte("x")).number(2, 1<<40))))
	f.Add([]byte{0x22, 0xff})
	f.Fuzz(func(t *testing.T, request []byte) {
		if told := fields(respond(request, []string{"a.B"})); len(told) != 3 || string(told[tellRequest]) != string(request) {
			t.Errorf("got the fields %v", told)
		}
	})
}
