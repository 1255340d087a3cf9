package e2e

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
)

func TestAPushHasTheUsersSSHAgentWhichTheSandboxCannotReach(t *testing.T) {
	pt.Program(t, "ssh")
	atDesks(t, firstCommit+"git clone -q --bare . ../far.git", func(d desk) {
		socket, key := startSSHAgent(d.T)
		address := startSSHRemote(d.T, key, filepath.Join(d.Workspace, "../far.git"))
		d.Env = append(d.Env, "SSH_AUTH_SOCK="+socket)
		d.user("git remote add origin ssh://git@" + address + "/far.git\n" +
			"git config --global core.sshCommand 'ssh -F /dev/null -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null'")
		d.Write("steal", "SSH_AUTH_SOCK="+socket+" ssh-add -l; echo status $?")
		d.says(d.agent("$ git commit -q --allow-empty -m 'the fix'; sh steal"), "status 2") // which is: no agent

		d.says(d.Home.Run(in("k", "--approval-timeout", "1ms", "$ git push origin main")...).Stderr, "to origin (ssh://"+address)
		d.same("the remote", d.user("git -C ../far.git log --format=%s"), "first\n")
		d.allowPending()
		d.same("the remote", d.user("git -C ../far.git log --format=%s"), "the fix\nfirst\n")
	})
}

func newSSHKey(t *testing.T) (ed25519.PrivateKey, ssh.Signer) {
	_, private, keyErr := ed25519.GenerateKey(nil)
	signer, signerErr := ssh.NewSignerFromKey(private)
	if err := errors.Join(keyErr, signerErr); err != nil {
		t.Fatal(err)
	}
	return private, signer
}

// serveEach handles the connections to a new listener until the test ends, and returns its address.
func serveEach(t *testing.T, network, address string, handle func(net.Conn)) string {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// startSSHAgent returns the socket of an agent, and the one key that it holds.
func startSSHAgent(t *testing.T) (string, ssh.PublicKey) {
	private, signer := newSSHKey(t)
	keys := agent.NewKeyring()
	dir, dirErr := os.MkdirTemp("", "ssh") // the test's own folder is too long a name for a socket
	if err := errors.Join(dirErr, keys.Add(agent.AddedKey{PrivateKey: private})); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return serveEach(t, "unix", dir+"/agent", func(conn net.Conn) { _ = agent.ServeAgent(keys, conn) }), signer.PublicKey()
}

// startSSHRemote takes pushes to a repository from whoever has a key, and returns its address.
func startSSHRemote(t *testing.T, key ssh.PublicKey, repository string) string {
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, given ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(given.Marshal(), key.Marshal()) {
			return nil, errors.New("another key")
		}
		return &ssh.Permissions{}, nil
	}}
	_, hostKey := newSSHKey(t)
	config.AddHostKey(hostKey)
	return serveEach(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		_, sessions, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offer := range sessions {
			if session, requests, err := offer.Accept(); err == nil {
				receivePush(session, requests, repository)
			}
		}
	})
}

func receivePush(session ssh.Channel, requests <-chan *ssh.Request, repository string) {
	defer session.Close()
	for request := range requests {
		_ = request.Reply(true, nil)
		if request.Type == "exec" {
			break
		}
	}
	go ssh.DiscardRequests(requests)
	cmd := exec.Command("git", "receive-pack", repository)
	cmd.Stdout, cmd.Stderr = session, session.Stderr()
	input, err := cmd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(input, session)
		input.Close()
	}()
	var exit struct{ Status uint32 }
	if cmd.Run() != nil {
		exit.Status = 1
	}
	_, _ = session.SendRequest("exit-status", false, ssh.Marshal(exit))
}
