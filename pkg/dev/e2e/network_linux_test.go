package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/dev/palyratest/asuser"
	"github.com/palyra/palyra/pkg/safety/devserver"
)

func TestTheNetworkTestsAsAnOrdinaryUser(t *testing.T) {
	pt.Slow(t, "it runs them again")
	asuser.Again(t, "^TestNetwork", "PALYRA_TEST_BINARY="+pt.Binary(t))
}

func online(t *testing.T, test func(desk, *pt.Internet)) {
	pt.Program(t, "curl")
	atDesks(t, "", func(d desk) { test(d, d.Internet()) })
}

// answer takes steps that must ask one question, which says something. It answers that, and returns the last result.
func (d desk) answer(steps, says string, answer ...string) string {
	d.Helper()
	question := asks(d.T, d.Home, "k", steps)
	contains(d, "the question", question.Reason, says)
	return d.reply(question, answer...)
}

func (d desk) reply(question *v1.ToolApprovalRequest, answer ...string) string {
	d.Helper()
	before := strings.Count(d.OK("sessions", "show", "k"), "result: ")
	d.OK(append([]string{"approvals", answer[0], question.ApprovalId.Ulid}, answer[1:]...)...)
	var results []string
	pt.Eventually(d, "the run's end", func() bool {
		results = strings.Split(d.OK("sessions", "show", "k"), "result: ")
		if pending := pt.List[v1.ApprovalRecord](d.Home, "approvals", "list"); len(pending) > 0 && pending[0].Response == nil {
			d.Fatalf("a second question: %v", pending[0].Request)
		}
		return len(results) > before+1
	})
	return results[len(results)-1]
}

func TestNetworkAsksWhileTheConnectionWaits(t *testing.T) {
	online(t, func(d desk, n *pt.Internet) {
		n.Put("a.test/", "page of a")
		d.Configure(d.config + `policy.allow = [{ host = "a.test" }]`) // as in 0.1.0, for the web tools
		const fetch = "$ echo ran >>log; curl -sS https://a.test/ http://a.test:443/x -o - -o /dev/null"
		contains(d, "a no", d.answer(fetch, "a.test:443", "deny", "--reason", "not today"), "a.test:443 was refused", "not today")
		d.same("what got out", n.Seen(), "")
		contains(d, "a yes", d.answer(fetch, "a.test:443", "allow", "--scope", "always"), "page of a")
		d.same("the runs", d.Read("log"), "ran\nran\n")
		contains(d, "the grant", d.agent("$ curl -sS -d x https://a.test/"), "page of a")

		d.Configure(d.config + `policy.deny = [{ host = "*.test" }]`)
		contains(d, "a deny rule", d.agent("$ curl -sS https://a.test/"), "a.test:443 was refused", `deny host`)
	})
}

func TestNetworkClosesAConnectionThatIsNoLongerAllowed(t *testing.T) {
	online(t, func(d desk, n *pt.Internet) {
		n.Site("a.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprintln(w, "begun")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}))
		n.Site("b.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { r.Host = "a.test"; n.ServeHTTP(w, r) }))
		// The first gets a tunnel, and the second has its requests read.
		d.Configure(d.config + `policy.allow = [{ tool = "shell", host = "a.test" }, { tool = "shell", host = "b.test", access = "read" }]`)
		d.agent("& for h in a b; do (curl -sN https://$h.test/; echo closed) >$h & done; wait")
		pt.Eventually(d, "both connections", func() bool { return d.Read("a")+d.Read("b") == "begun\nbegun\n" })
		d.Configure(d.config + `policy.deny = [{ host = "a.test" }]`)
		pt.Eventually(d, "their ends", func() bool { return d.Read("a")+d.Read("b") == "begun\nclosed\nbegun\nclosed\n" })
	})
}

func TestNetworkKeepsTheQuestionOfACommandThatGaveUp(t *testing.T) {
	online(t, func(d desk, n *pt.Internet) {
		n.Put("a.test/", "page of a")
		question := asks(d.T, d.Home, "k", "$ curl https://a.test/ & until test -e stop; do sleep 0.02; done; touch gone\n$ curl -sS https://a.test/")
		d.user("touch stop; until test -e gone; do sleep 0.02; done; sleep 0.5")
		contains(d, "the second try", d.reply(question, "allow"), "page of a")
	})
}

func TestNetworkPutsAJobsQuestionThroughTheNextCommand(t *testing.T) {
	online(t, func(d desk, n *pt.Internet) {
		n.Put("a.test/", "page of a")
		steps := "& until test -e go; do sleep 0.02; done; curl -s https://a.test/ >got\n$ touch go; until test -s got; do sleep 0.02; done; cat got"
		contains(d, "the job's download", d.answer(steps, "the job", "allow"), "page of a")
	})
}

func TestNetworkReachesThisMachinesPortsOnlyWhenAllowed(t *testing.T) {
	online(t, func(d desk, _ *pt.Internet) {
		database := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "rows of data") }))
		defer database.Close()
		lacks(d, "a no", d.answer("$ curl -sS "+database.URL, "on this machine", "deny"), "rows of data")
		d.Configure(d.config + `policy.allow = [{ tool = "shell", host = "localhost", private = true }]`)
		contains(d, "a rule", d.agent("$ curl -sS "+database.URL), "rows of data")
		own := regexp.MustCompile(`http://127.0.0.1:\d+`).FindString(d.Read(d.Dir + "/daemon.json"))
		contains(d, "the daemon", d.agent("$ curl -sS "+own), "Palyra's own ports", "Exit code 7")
		contains(d, "the daemon, through the proxy", d.agent("$ curl -sSf --noproxy '' "+own), "Palyra's own ports", "403")
	})
}

func TestNetworkPutsATiedSecretInOnlyTowardsItsHosts(t *testing.T) {
	online(t, func(d desk, n *pt.Internet) {
		const token = "canary-83f1c09b7d"
		n.Site("api.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header) }))
		d.Configure(d.config + "sandbox.secrets.TOKEN = ['api.test']\npolicy.allow = [{ tool = 'shell', host = '*.test' }, { secret = 'TOKEN' }]")
		d.Pipe(token, "vault", "put", "TOKEN")
		d.agent(`$ env >seen; for h in api other; do curl -sS -A "$TOKEN" -H "Authorization: Bearer $TOKEN" https://$h.test/$TOKEN; done >>seen`,
			`$ curl -sS -H "Authorization: plain $TOKEN" http://api.test:443/ >>seen`, `shell {"command":"env >>seen","secrets":["TOKEN"]}`)
		const standIn = "palyra-stand-in-TOKEN-value"
		d.same("the requests", n.Seen(), "GET api.test/"+standIn+" Bearer "+token+"\nGET other.test/"+standIn+" Bearer "+standIn)
		contains(d, "the sandbox", d.Read("seen"), "Bearer ****", "User-Agent:["+standIn, "only over https")
		lacks(d, "the sandbox", d.Read("seen"), token)
	})
}

const webApp = `require("http").createServer((_, res) => { res.setHeader("content-type", "text/html"); res.end(` + "`" +
	`<h1>${require("left")}</h1><button onclick="Promise.allSettled(['ok', 'evil'].map(h => fetch('http://' + h + '.test/', {mode: 'no-cors'})))` +
	`.then(() => this.textContent = 'Sent')">Send</button>` + "`" + `) }).listen(0, function () { require("fs").writeFileSync("port", "" + this.address().port) })`

func TestAWebAppIsMadeWithOneQuestionAndASecondWithNone(t *testing.T) {
	pt.Slow(t, "it runs npm and Chromium")
	pt.Program(t, "npm")
	pt.Program(t, "chromium")
	online(t, func(d desk, n *pt.Internet) {
		n.Npm("registry.npmjs.org", "left", "")
		d.Configure(d.config + `policy.allow = [{ tool = "shell", host = "ok.test" }]`)
		d.Write("app.js", webApp)
		before := d.tree("")
		const install = `$ npm init -y && npm install left && npm pkg set scripts.test='node -p "require(\"left\")+1"' && npm test`
		contains(d, "the tests", d.answer(install, "package registries", "allow", "--scope", "always"), "left1")

		started := d.agent("& node app.js --serve")
		address := "http://localhost:" + d.Read("port")
		contains(d, "the job's result", started, address)
		res, err := http.Get(address)
		if err != nil {
			d.Fatal(err)
		}
		defer res.Body.Close()
		contains(d, "the user's view", string(must(io.ReadAll(res.Body))), "<h1>left</h1>")
		page := d.agent(`call_tool {"name":"browser_navigate","arguments":{"url":"`+address+`"}}`,
			`call_tool {"name":"browser_click","arguments":{"target":"button"}}`,
			`call_tool {"name":"browser_observe","arguments":{"text":"Sent"}}`, `call_tool {"name":"browser_observe","arguments":{}}`)
		contains(d, "the page", page, "Sent")
		contains(d, "the page's requests", n.Seen(), "GET ok.test/")
		lacks(d, "the page's requests", n.Seen(), "evil.test")
		d.agent("$ git init -q && git add app.js package.json && git -c user.name=a -c user.email=a@example.invalid commit -qm app")
		contains(d, "the commit", d.user("git log --format=%s"), "app")
		turns := pt.List[v1.Checkpoint](d.Home, "sessions", "checkpoint", "list", "k")
		d.undo("--to", turns[len(turns)-1].Id.Ulid)
		d.same("after undo", d.tree(""), before)

		d.Workspace += "/second"
		d.Write("README", "")
		contains(d, "a second project", d.OK(in("second", "--approval-timeout", "1ms", install)...), "left1")
	})
}

func TestNetworkBoundsACommandsQuestionsAndConnections(t *testing.T) {
	pt.Slow(t, "it answers many questions")
	online(t, func(d desk, _ *pt.Internet) {
		contains(d, "too many connections", d.agent("$ for i in {0..512}; do exec {f}<>/dev/tcp/127.80.65.76/3128; done"), "proxy.MaxConnections")
		asks(d.T, d.Home, "k", "$ curl -s https://h{1..9}.test/ http://h9.test/ >log; touch over")
		pt.Eventually(d, "the command's end", func() bool {
			for _, a := range pt.List[v1.ApprovalRecord](d.Home, "approvals", "list") {
				d.Home.Run("approvals", "deny", a.Id.Ulid)
			}
			return strings.Contains(d.Read("log"), "gate.MaxHostQuestions")
		})
	})
}

func TestNetworkWithoutNamespacesIsOnlyTCPOnTheLoopback(t *testing.T) {
	pt.Need(t, exec.Command("/usr/bin/python3", "-V").Run() == nil, "/usr/bin/python3")
	online(t, func(d desk, _ *pt.Internet) {
		outside := must(net.Listen("tcp", "127.0.0.1:0"))
		defer outside.Close()
		d.Write("try.py", fmt.Sprintf(`from socket import *
s = socket(); s.listen(); c = create_connection(("127.0.0.1", s.getsockname()[1])); c.send(b"own server"); print(s.accept()[0].recv(99))
print("device", s.getsockopt(SOL_SOCKET, SO_BINDTODEVICE, 16))
for name, f in dict(fastopen=lambda: socket().sendto(b"x", MSG_FASTOPEN, ("127.0.0.1", %d)), udp=lambda: socket(type=SOCK_DGRAM),
                    unbind=lambda: s.setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b"")).items():
    try: f()
    except OSError: print(name, "refused")
`, outside.Addr().(*net.TCPAddr).Port))
		result := d.agent("$ /usr/bin/python3 try.py")
		contains(d, "the result", result, "own server", "fastopen refused")
		if strings.Contains(d.config, "namespaces = false") {
			contains(d, "the result", result, "device b'lo", "udp refused", "unbind refused")
		}
	})
}

func TestNetworkReachesOnlyACommandsOwnUnixSockets(t *testing.T) {
	pt.Need(t, exec.Command("/usr/bin/python3", "-V").Run() == nil, "/usr/bin/python3")
	online(t, func(d desk, _ *pt.Internet) {
		users := must(os.MkdirTemp("", "sockets")) // a socket's path has to be short
		defer os.RemoveAll(users)
		for _, name := range []string{users + "/stream", "@" + users} {
			defer must(net.Listen("unix", name)).Close()
		}
		defer must(net.ListenPacket("unixgram", users+"/datagrams")).Close()
		d.Write("try.py", fmt.Sprintf(`import os, threading
from socket import *
users = %q
os.chdir(os.environ["TMPDIR"])
def dial(name):
    c = socket(AF_UNIX); c.connect(name); return c
s = socket(AF_UNIX); s.bind("own"); s.listen(0)
first = dial("own"); first.send(b"own server")
queued = threading.Thread(target=lambda: dial("/proc/self/cwd/own").send(b"after a wait")); queued.start()
print(s.accept()[0].recv(99), s.accept()[0].recv(99), "blocks", os.get_blocking(first.fileno()))
os.symlink(users + "/stream", "link")
for name, f in dict(path=lambda: dial(users + "/stream"), link=lambda: dial("link"), abstract=lambda: dial("\0" + users),
                    datagram=lambda: socket(AF_UNIX, SOCK_DGRAM).sendto(b"x", users + "/datagrams")).items():
    try: f()
    except OSError: print(name, "refused")
`, users))
		contains(d, "the result", d.agent("$ /usr/bin/python3 try.py"),
			"own server", "after a wait", "blocks True", "path refused", "link refused", "abstract refused", "datagram refused")
	})
}

func TestNetworkOffersAJobsPortsUpToALimit(t *testing.T) {
	pt.Need(t, exec.Command("/usr/bin/python3", "-V").Run() == nil, "/usr/bin/python3")
	online(t, func(d desk, _ *pt.Internet) {
		d.Write("many.py", fmt.Sprintf("import socket, time\nall = [socket.create_server(('', 0)) for _ in range(%d)]\ntime.sleep(600)", devserver.MaxPorts+1))
		told := d.agent("& /usr/bin/python3 many.py serve")
		pt.Eventually(d, "the offers", func() bool {
			told += d.agent("$ sleep 0.1")
			return strings.Count(told, "http://localhost:") >= devserver.MaxPorts
		})
		first := regexp.MustCompile(`localhost:\d+`).FindString(told)
		must(net.Dial("tcp", first)).Close()
		d.OK("sessions", "delete", "k", "--yes")
		pt.Eventually(d, "the port to close", func() bool {
			conn, err := net.Dial("tcp", first)
			return err != nil || conn.Close() != nil
		})
	})
}

func TestNobodyIsAskedAboutABrowsersUpkeep(t *testing.T) {
	online(t, func(d desk, n *pt.Internet) {
		n.Put("update.googleapis.com/", "no update")
		const line = "$ echo tracking is off: $DO_NOT_TRACK; curl -sS https://update.googleapis.com/"
		d.says(d.agent(line), "tracking is off: 1", "Chromium calls this host by itself")
		lacks(d, "the requests", n.Seen(), "googleapis")
		d.Configure(d.config + `policy.allow = [{ tool = "shell", host = "update.googleapis.com" }]`)
		d.says(d.agent(line), "no update")
	})
}
