package e2e

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/home"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/tool/node/executor"
	"github.com/palyra/palyra/pkg/tool/node/pki"
)

// remote makes the call that a prompt "TOOL JSON" spells out, and runs any other as a command on the node "box".
func remote(r modeltest.Request) modeltest.Turn {
	if r.Step > 0 {
		return pt.Say("done")
	}
	if name, input, ok := strings.Cut(r.LastUserText, " {\""); ok {
		return modeltest.Turn{Calls: []modeltest.Call{{Name: name, Input: `{"` + input}}}
	}
	return pt.Call("shell", "command", r.LastUserText, "node", "box")
}

func awaitNode(t *testing.T, h *pt.Home, state v1.NodeState) {
	t.Helper()
	pt.Eventually(t, state.String(), func() bool { return pt.Get[v1.Node](h, "node", "show", "box").State == state })
}

func TestANodeRunsCallsUnderItsOwnRules(t *testing.T) {
	t.Parallel()
	h, server := pt.WithModel(t, remote)
	h.Fails(1, "nodes.listen", "node", "pair")
	h.Configure("[nodes]\nlisten = '127.0.0.1:0'\nreconnect_timeout = '60s'\n[run]\napproval_mode = 'allow'")
	pairing, box := pt.Get[v1.PairNodeResponse](h, "node", "pair", "--name", "box"), pt.New(t)
	box.Fails(2, "not a node yet", "node", "run", "--root", ".")
	box.OK("node", "join", pairing.Address, strings.ToLower(pairing.Code))
	node := box.Start("node", "run", "--root", ".", "--label", "big")
	awaitNode(t, h, v1.NodeState_NODE_STATE_ONLINE)
	call := func(prompt string, want ...string) {
		t.Helper()
		h.OK(in("k", prompt)...)
		contains(t, prompt, lastResult(server), want...)
	}

	h.Pipe("hunter2-hunter2", "vault", "put", "TOKEN")
	call(`write_file {"node":"big","path":"f","content":"remote words"}`)
	call(`read_file {"node":"box","path":"f"}`, "remote words")
	call(`shell {"node":"box","command":"echo $TOKEN; seq 1000000","secrets":["TOKEN"]}`, "palyra-redacted:TOKEN", "1000000\n")
	call(`write_file {"node":"box","path":"../escaped","content":"x"}`, "outside")
	call(`shell {"node":"box","command":"touch ../escaped","unsandboxed":true}`, "--allow-unsandboxed")
	call(`list_files {"node":"nowhere"}`, "Online: [box")
	call("cat " + home.At(box.Dir).Path("node.json") + "; echo x > ../escaped")
	if lacks(t, "a sandboxed command", lastResult(server), "seed"); box.Read("../escaped") != "" || h.Read("f") != "" {
		t.Error("a call wrote outside the node's root")
	}
	contains(t, "a rollback", h.OK("sessions", "rollback", "k", "--preview"), "on a node are not covered")
	if size := len(server.Requests()[0].Body); size >= 10<<10 {
		t.Errorf("with nodes on, the first request has %d bytes", size)
	}

	run := h.Start(in("k", "--output", "ndjson", "echo streamed-$((1+1)); sleep 600")...)
	run.Await("streamed-2")
	h.OK("sessions", "abort", "k")
	lacks(t, "an aborted call", run.Finish().Stdout, "unknown")

	run = h.Start(in("k", "echo once >> log; sleep 600")...)
	pt.Eventually(t, "the command", func() bool { return box.Read("log") != "" })
	_ = node.Process.Kill()
	node.Finish()
	box.Start("node", "run", "--root", ".")
	if r := run.Finish(); r.Code != 0 || box.Read("log") != "once\n" || !strings.Contains(lastResult(server), "unknown, because the node restarted") {
		t.Errorf("%v\nthe model was told: %s", r, lastResult(server))
	}
}

// Pitfall 18.
func TestTheNodeListenerAdmitsOnlyItsOwn(t *testing.T) {
	t.Parallel()
	h, other, box := pt.New(t), pt.New(t), pt.New(t)
	h.Configure("[nodes]\nlisten = '127.0.0.1:0'\ncertificate_lifetime = '16s'")
	other.Configure("[nodes]\nlisten = '127.0.0.1:0'")
	pairing, foreign := pt.Get[v1.PairNodeResponse](h, "node", "pair"), pt.Get[v1.PairNodeResponse](other, "node", "pair")
	box.Fails(1, "not the daemon that made the pairing code", "node", "join", foreign.Address, pairing.Code)
	box.Fails(2, "not a pairing code", "node", "join", pairing.Address, pairing.Code[:20])
	box.OK("node", "join", pairing.Address, pairing.Code, "--name", "box")
	pt.New(t).Fails(1, "good only once", "node", "join", pairing.Address, pairing.Code, "--name", "second")
	other.OK("node", "join", foreign.Address, foreign.Code)

	post := func(own *tls.Certificate, rpc string) string {
		transport := &http.Transport{TLSClientConfig: pki.ClientConfig(func() *tls.Certificate { return own }, func(*x509.Certificate) bool { return true })}
		defer transport.CloseIdleConnections()
		response, err := (&http.Client{Transport: transport}).Post("https://"+pairing.Address+"/palyra.v1."+rpc, "application/json", strings.NewReader("{}"))
		if err != nil {
			return "refused"
		}
		defer response.Body.Close()
		return response.Status
	}
	own := must(executor.Load(home.At(box.Dir)))
	_, key, _ := ed25519.GenerateKey(nil)
	for name, c := range map[string]struct{ got, want string }{
		"its own":           {post(own.TLS(), "NodeService/Heartbeat"), "200 OK"},
		"another service":   {post(own.TLS(), "GatewayService/GetHealth"), "404 Not Found"},
		"joining again":     {post(own.TLS(), "NodeService/JoinNode"), "403 Forbidden"},
		"no certificate":    {post(&tls.Certificate{}, "NodeService/Heartbeat"), "refused"},
		"a foreign one":     {post(must(executor.Load(home.At(other.Dir))).TLS(), "NodeService/Heartbeat"), "refused"},
		"a self-signed one": {post(&tls.Certificate{Certificate: [][]byte{must(pki.SelfSigned(key)).Certificate.Raw}, PrivateKey: key}, "NodeService/JoinNode"), "refused"},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %s; want %s", name, c.got, c.want)
		}
	}

	// Halfway through its short life, the certificate is renewed for a long one.
	h.Configure("[nodes]\nlisten = '127.0.0.1:0'\nheartbeat_interval = '500ms'")
	box.Start("node", "run", "--root", ".")
	pt.Eventually(t, "the renewal", func() bool {
		return time.Until(pt.Get[v1.Node](h, "node", "show", "box").CertificateExpireTime.AsTime()) > time.Hour
	})
	awaitNode(t, h, v1.NodeState_NODE_STATE_ONLINE)
}

// hosts are two network namespaces of the test's own, joined by a link that can be cut.
type hosts struct {
	t          *testing.T
	ip, prefix string
}

func (n hosts) run(args string) {
	n.t.Helper()
	if out, err := exec.Command(n.ip, strings.Fields(strings.ReplaceAll(args, "@", n.prefix))...).CombinedOutput(); err != nil {
		n.t.Fatalf("ip %s: %v: %s", args, err, out)
	}
}

// enter makes a home's commands run in a namespace.
func (n hosts) enter(h *pt.Home, name string) {
	wrapper := filepath.Join(n.t.TempDir(), "palyra")
	// A shell writes it, since a file that this process has just written may be too busy to run.
	script := fmt.Sprintf("#!/bin/sh\nexec %s netns exec %s %s \"$@\"\n", n.ip, n.prefix+name, h.Binary)
	must(0, exec.Command("sh", "-c", `printf %s "$1" > "$0"; chmod +x "$0"`, wrapper, script).Run())
	h.Binary = wrapper
}

func TestANodeSurvivesACutLinkAndIsLockedOutByARevocation(t *testing.T) {
	t.Parallel()
	pt.Need(t, os.Geteuid() == 0, "root, to make network namespaces")
	n := hosts{t, pt.Program(t, "ip"), fmt.Sprint("palyra", os.Getpid())}
	pt.Need(t, exec.Command(n.ip, "netns", "add", n.prefix+"a").Run() == nil, "the right to make network namespaces")
	n.run("netns add @b")
	t.Cleanup(func() { n.run("netns delete @a"); n.run("netns delete @b") })
	for _, step := range []string{
		"link add wire netns @a type veth peer name wire netns @b", "-n @a addr add 192.0.2.1/24 dev wire", "-n @b addr add 192.0.2.2/24 dev wire",
		"-n @a link set lo up", "-n @a link set wire up", "-n @b link set wire up",
	} {
		n.run(step)
	}
	h, box := pt.New(t), pt.New(t)
	n.enter(h, "a")
	n.enter(box, "b")
	h.Configure("[nodes]\nlisten = '192.0.2.1:7421'\nheartbeat_interval = '700ms'")
	box.OK("node", "join", "192.0.2.1:7421", h.OK("node", "pair", "--name", "box"))
	node := box.Start("node", "run", "--root", ".")
	awaitNode(t, h, v1.NodeState_NODE_STATE_ONLINE)

	model := "replay/" + h.Write("../turns.jsonl",
		`{"calls":[{"name":"shell","input":{"node":"box","command":"echo ran >> log; echo before; until [ -e go ]; do sleep 0.02; done; echo during; echo over > over"}}]}`+"\n"+`{"text":"done"}`)
	h.OK("approvals", "allow", asks(t, h, "k", "--model", model, "go").ApprovalId.Ulid)
	pt.Eventually(t, "the command", func() bool { return box.Read("log") != "" })
	n.run("-n @a link set wire down")
	awaitNode(t, h, v1.NodeState_NODE_STATE_OFFLINE)
	box.Write("go", "")
	pt.Eventually(t, "the command to end while the link is down", func() bool { return box.Read("over") != "" })
	n.run("-n @a link set wire up")
	if contains(t, "the run", h.OK("sessions", "watch", "k", "--output", "ndjson"), `"text":"before\nduring\n`); box.Read("log") != "ran\n" {
		t.Errorf("the command ran more than once: %q", box.Read("log"))
	}

	awaitNode(t, h, v1.NodeState_NODE_STATE_ONLINE)
	h.OK("node", "revoke", "box")
	if r := node.Finish(); r.Code != 1 || !strings.Contains(r.Stderr, "was revoked") {
		t.Error(r)
	}
	box.Fails(1, "was revoked", "node", "run", "--root", ".")
}
