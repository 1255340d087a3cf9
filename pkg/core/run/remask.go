package run

import "context"

// remask reads the conversation afresh if a secret has become known since it was read,
// so that even a run that is under way does not send that secret again.
func (w *worker) remask(ctx context.Context) error {
	version := w.cfg.Redactor.Version()
	if w.record.view != nil && version == w.masked {
		return nil
	}
	w.masked = version
	return w.record.Reload(ctx)
}
