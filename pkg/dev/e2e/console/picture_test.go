package console

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	ct "github.com/palyra/palyra/pkg/dev/consoletest"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func plan(done int) modeltest.Turn {
	var items []object
	for i, text := range []string{"Find where uploads wait", "Cap the delay", "Run the tests", "Push the branch"} {
		status := map[bool]string{true: "completed", false: "pending"}[i < done]
		if i == done {
			status = "in_progress"
		}
		items = append(items, object{"text": text, "status": status})
	}
	return call("plan", object{"items": items})
}

func saying(text string, turn modeltest.Turn) modeltest.Turn {
	turn.Text = text
	return turn
}

// With PALYRA_TEST_PICTURE set, it saves the README's picture there.
func TestAWholeJobShowsItsPlanSubtasksAndQuestion(t *testing.T) {
	t.Parallel()
	never, _ := gate(t)
	w := newWorld(t, scripts{
		"Uploads hang": {
			plan(0),
			pt.Call("delegate", "prompt", "List every caller of backoff"),
			pt.Call("edit_file", "path", "retry.py", "old_text", "base * 2**attempt", "new_text", "min(base * 2**attempt, 30)"),
			pt.Shell("sh test.sh"),
			plan(3),
			saying("The delay doubled **without a limit**, so the twelfth retry waited 34 minutes. It now stops at 30 seconds:\n\n"+
				"```python\ndef backoff(attempt: int, base: float = 0.5) -> float:\n    return min(base * 2**attempt, 30)\n```",
				call("shell", object{"command": "git push origin cap-backoff", "unsandboxed": true})),
		},
		"List every": {pt.Call("search_files", "pattern", "backoff"), pt.Say("Only upload() calls it.")},
		"Move the":   {{Hold: never}},
		"Write the":  {pt.Call("write_file", "path", "CHANGELOG.md", "content", "# 2.4\n\n- Uploads resume.\n- Retries are capped.\n")},
	})
	in := func(folder string, req *v1.RunRequest) *v1.RunRequest {
		req.Workspace = filepath.Dir(w.Write("../user/"+folder+"/retry.py", retry))
		return req
	}
	w.Write("../user/uploader/test.sh", "grep -q min retry.py && echo 2 passed\n")
	must(w.api.Gateway().Run(t.Context(), in("uploader", &v1.RunRequest{Prompt: "Explain how uploads are resumed"})))
	w.finished(in("uploader", allows("Write the changelog for 2.4")))
	w.start(in("website", allows("Move the settings page to the new forms")))
	session, _ := w.asking(in("uploader", inMode(v1.ApprovalMode_APPROVAL_MODE_AUTO, "Uploads hang for half an hour after a few failures. Find out why, fix it, and push.")))
	w.OK("sessions", "rename", session, "Cap the retry delay")

	out := os.Getenv("PALYRA_TEST_PICTURE")
	deskSize, phoneSize := ct.Desk, ct.Phone
	if out != "" {
		deskSize.Scale, phoneSize.Scale = 2, 2
	}
	desk := ct.Open(t, w.Home, deskSize)
	desk.Go("/sessions/" + session)
	desk.See("Push the branch", "Sub-tasks", "List every caller of backoff", "git push origin cap-backoff", "High risk", "of 200K")
	desk.Await(`document.querySelector(".prose .hljs-keyword") !== null`)
	desk.Look("job")
	if out != "" {
		desk.SetDark(false)
		phone := ct.Open(t, w.Home, phoneSize)
		phone.SetDark(true)
		phone.See("Run this command?", "Finished while you were away")
		must(0, os.WriteFile(out, sideBySide(t, desk.Screenshot(), phone.Screenshot()), 0o644))
	}
	desk.Eval(`document.querySelector(".tree a").click()`)
	desk.See("Only upload() calls it.", "a sub-task")
}

func sideBySide(t *testing.T, desk, phone []byte) []byte {
	const page = `<body style="margin:0;height:100vh;display:flex;gap:36px;align-items:center;justify-content:center;background:#dfe9e4">
		<img src="data:image/png;base64,%s" style="width:1360px;border-radius:14px;box-shadow:0 0 0 1px #0002">
		<img src="data:image/png;base64,%s" style="width:390px;padding:14px 0;background:#131615;border:9px solid #030504;border-radius:44px">`
	p := ct.Blank(t, ct.Size{Width: 1884, Height: 940, Scale: 1.25})
	p.Eval(fmt.Sprintf("document.write(`"+page+"`), Promise.all([...document.images].map((image) => image.decode())).then(() => true)",
		base64.StdEncoding.EncodeToString(desk), base64.StdEncoding.EncodeToString(phone)))
	return p.Screenshot()
}
