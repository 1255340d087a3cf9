package carrier

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/palyra/palyra/pkg/base/build"
	"github.com/palyra/palyra/pkg/base/text"
)

// Refusal is a service's no.
type Refusal struct {
	Status int
	// Reason is the service's own, with the next step if one is known.
	Reason string
	// RetryAfter is how long it wants to be left alone, if it said.
	RetryAfter time.Duration
	// Final says that the same message will never be taken.
	Final bool
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("the server answered %d: %s", r.Status, r.Reason)
}

// Do sends a request, and follows no redirect. Its error leaves out the URL, which may be a secret.
func Do(ctx context.Context, via http.RoundTripper, method, address string, header http.Header, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, body)
	if bad, ok := errors.AsType[*url.Error](err); ok {
		return nil, bad.Err
	} else if err != nil {
		return nil, err
	}
	if header != nil {
		req.Header = header
	}
	req.Header.Set("User-Agent", "palyra/"+build.Version)
	res, err := via.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("reach %s: %w", req.URL.Host, err)
	}
	return res, nil
}

// Verdict closes a response, and returns nil for a success, or else its Refusal.
func Verdict(res *http.Response) error {
	defer res.Body.Close()
	said, _ := io.ReadAll(io.LimitReader(res.Body, 16<<10)) // the status is what counts
	if res.StatusCode/100 == 2 {
		return nil
	}
	return Refused(res, string(said))
}

// Refused returns the Refusal that a response stands for. Only one that is about the message
// itself is final: a wrong token or address can be mended, and then the message should still arrive.
func Refused(res *http.Response, reason string) *Refusal {
	r := &Refusal{Status: res.StatusCode, Reason: text.Line(text.Inert(text.Valid(reason)), 300)}
	if r.Reason == "" {
		r.Reason = http.StatusText(r.Status)
	}
	switch r.Status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		r.Final = true
	}
	if r.Status/100 == 3 {
		r.Reason = "it redirects, which is not followed; add the channel again with the address that it leads to, and --replace"
	}
	wait := res.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(wait, 10, 31); err == nil {
		r.RetryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(wait); err == nil {
		r.RetryAfter = max(0, time.Until(at))
	}
	return r
}

// Host returns the host of an address.
func Host(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Host
}
