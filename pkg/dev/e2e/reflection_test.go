package e2e

import (
	"net/http"
	"slices"
	"testing"

	"connectrpc.com/connect"
	"connectrpc.com/grpcreflect"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

func TestReflectionDescribesEveryServiceToACallerWithAToken(t *testing.T) {
	t.Parallel()
	w := webOf(t, pt.New(t))
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	open := func(token string) *grpcreflect.ClientStream {
		client := grpcreflect.NewClient(&http.Client{Transport: transport}, w.url, connect.WithGRPC())
		stream := client.NewStream(t.Context(), grpcreflect.WithRequestHeaders(http.Header{"Authorization": {"Bearer " + token}}))
		t.Cleanup(func() { _, _ = stream.Close() })
		return stream
	}
	if services, err := open("wrong").ListServices(); err == nil {
		t.Errorf("a wrong token was told of %v", services)
	}
	stream := open(w.token)
	services := must(stream.ListServices())
	if !slices.Contains(services, "palyra.v1.GatewayService") || !slices.Contains(services, "grpc.health.v1.Health") {
		t.Fatalf("the services are %v", services)
	}
	// A stream sends each file once, so they are linked together.
	files := map[string]*descriptorpb.FileDescriptorProto{}
	set := new(descriptorpb.FileDescriptorSet)
	for _, name := range services {
		for _, file := range must(stream.FileContainingSymbol(name)) {
			if files[file.GetName()] == nil {
				files[file.GetName()], set.File = file, append(set.File, file)
			}
		}
	}
	linked := must(protodesc.NewFiles(set))
	for _, name := range services {
		if _, err := linked.FindDescriptorByName(name); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
