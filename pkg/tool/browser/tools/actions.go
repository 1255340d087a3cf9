package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/disk"
	"github.com/palyra/palyra/pkg/base/rootfs"
	"github.com/palyra/palyra/pkg/safety/effect"
	"github.com/palyra/palyra/pkg/safety/egress"
	"github.com/palyra/palyra/pkg/tool"
	"github.com/palyra/palyra/pkg/tool/browser"
)

const targetProperty = `"target":{"type":"string","description":"a ref such as e12, or a CSS selector"}`

// input holds the arguments of every tool. Each tool's schema admits only its own.
type input struct {
	Target, Text, Secret, Origin, Key, URL, Profile, Action, Log string
	Values, Paths                                                []string
	Submit, Double, Accept, Gone, PDF                            bool
	Part, Tab, X, Y                                              int32

	AllowPrivate bool `json:"allow_private"`
	NewTab       bool `json:"new_tab"`
	FullPage     bool `json:"full_page"`
}

type pageCall func(context.Context, effect.Permit) (paged, error)

// action returns one that changes nothing outside the browser, and shows the page afterwards.
func (v visit) action(title string, do pageCall) *tool.Action {
	return &tool.Action{Title: strings.TrimSpace(title), Kind: tool.Fetch, InOrder: true, Run: func(ctx context.Context, permit effect.Permit, _ io.Writer) (tool.Result, error) {
		ctx = as(ctx, v.env)
		res, err := do(ctx, permit)
		return v.show(ctx, res, err)
	}}
}

// sending is action for one that may send data to the page's host. do must
// name that host in its request, so that the approval holds for no other.
func (v visit) sending(title string, pays bool, do pageCall) (*tool.Action, error) {
	if v.url.Host == "" {
		return nil, errNoPage
	}
	a := v.action(title+" on "+v.url.Host+v.url.EscapedPath(), do)
	a.Effects.Hosts = []effect.Host{{Name: v.url.Host, Sends: true, Browses: true, Does: title, Pays: pays}}
	return a, nil
}

func (b *Browsing) actions() []tool.Tool {
	return []tool.Tool{
		onPage(b, spec("click", "Click an element of the open page, once it is ready. Returns what changed.", targetProperty+`,"double":{"type":"boolean"}`, `"target"`),
			func(v visit, in input) (*tool.Action, error) {
				return v.sending("click "+v.labels().name(in.Target), v.labels().pays(in.Target), func(ctx context.Context, _ effect.Permit) (paged, error) {
					return b.service.Click(ctx, &v1.ClickRequest{SessionId: v.id, Host: v.url.Host, Target: in.Target, DoubleClick: in.Double})
				})
			}),
		onPage(b, spec("type", "Replace a field's text. For a password, name a vault secret instead of giving text; give origin too if its field is in a frame of another site. submit presses Enter.",
			targetProperty+`,"text":{"type":"string"},"secret":{"type":"string"},"origin":{"type":"string"},"submit":{"type":"boolean"}`, `"target"`), visit.typing),
		onPage(b, spec("press", "Press a key, such as Enter, Escape or Control+a.", `"key":{"type":"string"},`+targetProperty, `"key"`),
			func(v visit, in input) (*tool.Action, error) {
				presses := strings.Contains(in.Key, "Enter") || strings.Contains(in.Key, "Space") || in.Key == " "
				return v.sending("press "+in.Key+" in "+v.labels().name(in.Target), presses && v.labels().pays(""), func(ctx context.Context, _ effect.Permit) (paged, error) {
					return b.service.Press(ctx, &v1.PressRequest{SessionId: v.id, Host: v.url.Host, Target: in.Target, Key: in.Key})
				})
			}),
		onPage(b, spec("select", "Choose options of a select element by their labels.", targetProperty+`,"values":{"type":"array","items":{"type":"string"}}`, `"target","values"`),
			func(v visit, in input) (*tool.Action, error) {
				return v.sending(fmt.Sprintf("choose %q in %s", in.Values, v.labels().name(in.Target)), false, func(ctx context.Context, _ effect.Permit) (paged, error) {
					return b.service.Select(ctx, &v1.SelectRequest{SessionId: v.id, Host: v.url.Host, Target: in.Target, Values: in.Values})
				})
			}),
		onPage(b, spec("upload", "Give workspace files to a file input.", targetProperty+`,"paths":{"type":"array","items":{"type":"string"}}`, `"target","paths"`), visit.uploading),
		onPage(b, spec("dialog", "Accept or dismiss an alert, confirm or prompt.", `"accept":{"type":"boolean"},"text":{"type":"string"}`, `"accept"`),
			func(v visit, in input) (*tool.Action, error) {
				title := "dismiss the dialog"
				if in.Accept {
					title = strings.TrimSpace("accept the dialog " + in.Text)
				}
				return v.sending(title, false, func(ctx context.Context, _ effect.Permit) (paged, error) {
					return b.service.HandleDialog(ctx, &v1.HandleDialogRequest{SessionId: v.id, Host: v.url.Host, Accept: in.Accept, Text: in.Text})
				})
			}),
	}
}

func (v visit) typing(in input) (*tool.Action, error) {
	req := &v1.TypeRequest{SessionId: v.id, Host: v.url.Host, Target: in.Target, Text: in.Text, Submit: in.Submit}
	field := v.labels().name(in.Target)
	pays := v.labels().pays(in.Target) || in.Submit && v.labels().pays("")
	if in.Secret == "" {
		return v.sending(fmt.Sprintf("type %.200q into %s", in.Text, field), pays, func(ctx context.Context, _ effect.Permit) (paged, error) {
			return v.service.Type(ctx, req)
		})
	}
	if in.Text != "" {
		return nil, errors.New("give either text or secret, not both")
	}
	origin, err := egress.ParseURL(cmp.Or(in.Origin, v.url.String()))
	if err != nil {
		return nil, err
	}
	req.SecretOrigin = origin.Scheme + "://" + origin.Host
	a, err := v.sending(fmt.Sprintf("type the secret %s into %s of %s", in.Secret, field, req.SecretOrigin), pays, func(ctx context.Context, permit effect.Permit) (paged, error) {
		req.Text = permit.Secrets[in.Secret]
		return v.service.Type(ctx, req)
	})
	if err != nil {
		return nil, err
	}
	a.Effects.Hosts[0].SecretTo = origin
	if a.Effects.Secrets = []string{in.Secret}; origin.Host != v.url.Host {
		a.Effects.Hosts = append(a.Effects.Hosts, effect.Host{Name: origin.Host, Sends: true})
	}
	return a, nil
}

func (v visit) uploading(in input) (*tool.Action, error) {
	var paths []string
	for _, path := range in.Paths {
		paths = append(paths, locate(v.env, path))
	}
	a, err := v.sending("upload "+strings.Join(in.Paths, ", "), false, func(ctx context.Context, _ effect.Permit) (paged, error) {
		req, left := &v1.UploadRequest{SessionId: v.id, Host: v.url.Host, Target: in.Target}, browser.MaxUploadBytes
		for _, path := range paths {
			content, err := readFile(path, left)
			if errors.Is(err, rootfs.ErrTooLarge) {
				return nil, fmt.Errorf("the files are larger than %d MiB together (browser.MaxUploadBytes)", browser.MaxUploadBytes>>20)
			} else if err != nil {
				return nil, fmt.Errorf("read %s: %w", path, err)
			}
			req.Files, left = append(req.Files, &v1.BrowserFile{Name: filepath.Base(path), Data: content}), left-len(content)
		}
		return v.service.Upload(ctx, req)
	})
	if err == nil {
		a.Effects.Reads = paths
	}
	return a, err
}

// locate returns the file that a model means. What it wrote to /tmp or $TMPDIR is in the sandbox's temp folder.
func locate(env *tool.Env, name string) string {
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(env.Roots[0], path)
	}
	path = disk.Resolve(path)
	if env.Temp == nil || filepath.IsAbs(name) && disk.WithinAny(env.Roots, path) {
		return path
	}
	if _, scratch, ok := env.Temp(name); ok {
		if _, err := os.Lstat(scratch); err == nil {
			return scratch
		}
	}
	return path
}

// readFile follows no link, so it reads the very file that policy judged.
func readFile(path string, most int) ([]byte, error) {
	rel, _ := rootfs.Rel("/", filepath.Dir(path))
	dir, err := rootfs.OpenDir("/", rel)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	content, _, err := rootfs.Read(dir, filepath.Base(path), int64(most))
	return content, err
}
