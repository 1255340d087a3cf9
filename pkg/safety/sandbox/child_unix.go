//go:build linux || darwin

package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// child is the daemon's end of a running command.
type child struct {
	launcher *launcher
	conn     *net.UnixConn
	replies  *json.Decoder
	output   *os.File
	pid      int
}

// prepare has the helper get ready for a command. The caller owes a follow or a close.
func (l *launcher) prepare(req request) (*child, error) {
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	output, w, err := openOutput(req.Terminal)
	if err == nil {
		err = l.hand(theirs, w)
		w.Close()
	}
	theirs.Close()
	if err != nil {
		conn.Close()
		output.Close()
		return nil, err
	}
	c := &child{launcher: l, conn: conn, replies: json.NewDecoder(conn), output: output}
	_ = conn.SetWriteDeadline(time.Now().Add(helperPatience))
	if err = json.NewEncoder(conn).Encode(req); err != nil {
		c.close()
		return nil, fmt.Errorf("start the command: %w", err)
	}
	return c, nil
}

// start returns the command's listener, or -1 if it is not supervised. The caller owes that a close.
func (c *child) start() (listener int, _ error) {
	_ = c.conn.SetWriteDeadline(time.Now().Add(helperPatience))
	_ = json.NewEncoder(c.conn).Encode(goAhead{}) // a helper that has hung up has said why
	listener, err := receiveListener(c.conn)
	var started reply
	if err == nil {
		started, err = readReply(c.conn, c.replies)
	}
	if err != nil {
		if listener >= 0 {
			syscall.Close(listener)
		}
		return -1, fmt.Errorf("start the command: %w", err)
	}
	c.pid = started.PID
	return listener, nil
}

func (c *child) close() {
	c.conn.Close()
	c.output.Close()
	c.launcher.release()
}

// follow copies the command's output until the helper reports its end.
func (c *child) follow(ctx context.Context, out io.Writer) (Exit, error) {
	defer c.close()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		copyOutput(out, c.output)
	}()
	stop := context.AfterFunc(ctx, func() {
		_ = c.conn.CloseWrite()
		_ = c.conn.SetReadDeadline(time.Now().Add(helperPatience))
	})
	var ended reply
	err := c.replies.Decode(&ended)
	if err != nil {
		err = errors.New("the command was cut off, because the sandbox's helper ended")
		if !c.launcher.namespaces { // a PID namespace ends with its helper
			_ = syscall.Kill(-c.pid, syscall.SIGKILL)
		}
	}
	if !stop() {
		err = context.Cause(ctx)
	}
	_ = c.output.SetReadDeadline(time.Now())
	<-copied
	return Exit{Code: ended.Code, Leftovers: ended.Leftovers}, err
}
