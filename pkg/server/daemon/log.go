package daemon

import (
	"io"
	"log/slog"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/palyra/palyra/pkg/base/redact"
)

// openLog starts the log: JSON lines in a rotated file, and text on the console.
func (d *daemon) openLog(console io.Writer) {
	var level slog.Level
	_ = level.UnmarshalText([]byte(d.settings.Get().Daemon.LogLevel)) // unset leaves it at info
	options := &slog.HandlerOptions{Level: level}
	file := &lumberjack.Logger{Filename: d.home.LogFile(), MaxSize: MaxLogBytes >> 20, MaxBackups: 3}
	d.onStop(func() { _ = file.Close() })
	handlers := []slog.Handler{slog.NewJSONHandler(masked{file, d.redactor}, options)}
	if console != nil {
		handlers = append(handlers, slog.NewTextHandler(masked{console, d.redactor}, options))
	}
	d.log = slog.New(slog.NewMultiHandler(handlers...))
}

// masked keeps secrets out of a log. A handler writes each record in one call.
type masked struct {
	to       io.Writer
	redactor *redact.Redactor
}

func (m masked) Write(p []byte) (int, error) {
	_, err := io.WriteString(m.to, m.redactor.String(string(p)))
	return len(p), err
}
