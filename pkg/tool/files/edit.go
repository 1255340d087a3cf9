package files

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/base/textfile"
	"github.com/palyra/palyra/pkg/tool"
)

type editInput struct {
	Path       string  `json:"path"`
	OldText    string  `json:"old_text"`
	NewText    *string `json:"new_text"`
	ReplaceAll bool    `json:"replace_all"`
	Encoding   string  `json:"encoding"`
}

func prepareEdit(ctx context.Context, env *tool.Env, in editInput) (*tool.Action, error) {
	switch {
	case in.NewText == nil:
		return nil, errors.New(`new_text is missing: to delete old_text, pass ""`)
	case in.OldText == "":
		return nil, errors.New("old_text is empty: quote the text to replace, or use write_file for a whole file")
	case textfile.Normalize(in.OldText) == textfile.Normalize(*in.NewText):
		return nil, errors.New("old_text and new_text are the same, so there is nothing to change")
	}
	c, err := begin(ctx, env, in.Path, in.Encoding)
	if err != nil {
		return nil, err
	}
	defer c.release()
	switch {
	case !c.exists:
		return nil, fmt.Errorf("%s does not exist: create it with write_file", c.name)
	case !c.text:
		return c.refuse(textfile.ErrBinary)
	}
	old, oldErr := c.unmask(textfile.Normalize(in.OldText))
	now, nowErr := c.unmask(textfile.Normalize(*in.NewText))
	if oldErr != nil {
		return c.refuse(oldErr)
	} else if nowErr != nil {
		return c.refuse(nowErr)
	}
	spans, note, err := match(c.file.View(), old, now, in.ReplaceAll)
	if err != nil {
		return c.refuse(fmt.Errorf("%w%s", err, howRead(c.file)))
	}
	return c.action(c.file.Replace(spans...), note, true)
}

// match finds old in view: exactly, or else with typographic characters taken for plain
// ones, or else as whole lines whose whitespace differs. The note tells the model of anything that it might not expect.
func match(view, old, now string, all bool) (spans []textfile.Span, note string, err error) {
	if n := strings.Count(view, old); all && n*(len(now)-len(old)) > MaxEditBytes {
		return nil, "", fmt.Errorf("it would be %w", errTooLargeToEdit)
	}
	spans = exactSpans(view, old, now, all)
	if len(spans) == 0 {
		if n := strings.Count(text.Plain(view), text.Plain(old)); all && n*len(now) > MaxEditBytes {
			return nil, "", fmt.Errorf("it would be %w", errTooLargeToEdit)
		}
		spans = plainSpans(view, old, now, all)
	}
	if len(spans) == 0 {
		spans = looseSpans(view, old, now)
		note = " old_text matched only with whitespace ignored; the file's own indentation was kept."
	}
	switch {
	case len(spans) == 0:
		return nil, "", errors.New("old_text is not in it. " + nearest(view, old))
	case len(spans) == 1:
		return spans, note, nil
	case all:
		return spans, fmt.Sprintf(" Replaced %d places.%s", len(spans), note), nil
	}
	var lines []string
	for _, s := range spans[:min(len(spans), 10)] {
		lines = append(lines, strconv.Itoa(1+strings.Count(view[:s.Start], "\n")))
	}
	return nil, "", fmt.Errorf("old_text matches %d places (at line %s): add the lines around the one you mean, or set replace_all", len(spans), strings.Join(lines, ", "))
}

// exactSpans counts overlapping matches too, unless all are to be replaced:
// "aa" is not in one place of "aaa".
func exactSpans(view, old, now string, all bool) (spans []textfile.Span) {
	for at := 0; ; {
		i := strings.Index(view[at:], old)
		if i < 0 {
			return spans
		}
		spans = append(spans, textfile.Span{Start: at + i, End: at + i + len(old), New: now})
		if at += i + 1; all || len(spans) > 1 {
			at += len(old) - 1
		}
	}
}
