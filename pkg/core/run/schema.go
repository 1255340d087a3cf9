package run

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
	"github.com/palyra/palyra/pkg/base/fault"
	"github.com/palyra/palyra/pkg/base/text"
	"github.com/palyra/palyra/pkg/core/gate"
	"github.com/palyra/palyra/pkg/store"
)

// outputSchema returns a request's schema as it is stored and shown to the model, or why it is no use.
func outputSchema(schema string) (string, error) {
	if schema == "" {
		return "", nil
	}
	if len(schema) > MaxSchemaBytes {
		return "", fault.Limit("the output schema is longer than %d KiB (run.MaxSchemaBytes); shorten it", MaxSchemaBytes>>10)
	}
	var short bytes.Buffer
	err := json.Compact(&short, []byte(schema))
	if err == nil {
		_, err = resolveSchema(schema)
	}
	if err != nil {
		return "", fault.Invalid("the output schema is not a JSON Schema that can be used: %w", err)
	}
	return short.String(), nil
}

// resolveSchema fetches nothing: a reference to another document is an error.
func resolveSchema(text string) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return nil, err
	}
	// The library validates two drafts, and would refuse every answer under the name of another.
	if strings.Contains(schema.Schema, "draft-0") {
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		schema.Schema = ""
	}
	return schema.Resolve(nil)
}

// bareJSON returns an answer without the code fence that models like to put around JSON.
func bareJSON(answer string) string {
	answer = strings.TrimSpace(answer)
	first, rest, _ := strings.Cut(answer, "\n")
	if inside, closed := strings.CutSuffix(rest, "```"); closed && strings.HasPrefix(first, "```") {
		return strings.TrimSpace(inside)
	}
	return answer
}

func validate(schema, answer string) error {
	resolved, err := resolveSchema(schema)
	if err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal([]byte(answer), &value); err != nil {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	return resolved.Validate(value)
}

// checkAnswer returns the end of a run whose model is done. If the answer does not fit the
// run's schema, it asks for another instead, and reports that.
func (w *worker) checkAnswer(ctx context.Context) (_ status, again bool, _ error) {
	if w.row.stored.Request.OutputSchema == "" {
		return status{state: done}, false, nil
	}
	if err := w.record.Refresh(); err != nil {
		return status{}, false, err
	}
	answer, _, err := w.manager.Outcome(ctx, w.row.Run)
	if err != nil {
		return status{}, false, err
	}
	wrong := validate(w.row.stored.Request.OutputSchema, answer)
	if wrong == nil {
		return status{state: done}, false, nil
	}
	why := w.cfg.clean(text.Line(wrong.Error(), 1000))
	if w.row.stored.SchemaRetries >= MaxSchemaRetries {
		const message = "the answer does not fit the output schema after %d more tries (run.MaxSchemaRetries): %s"
		return status{failed, v1.StopReason_STOP_REASON_OUTPUT_SCHEMA, fmt.Sprintf(message, MaxSchemaRetries, why)}, false, nil
	}
	w.row.stored.SchemaRetries++
	w.record.Add(gate.Warning("the answer does not fit the output schema, so the model is asked again: " + why))
	w.record.Add(w.automaticPrompt("Your answer does not fit the JSON Schema: " + why + "\nAnswer again, with only the JSON value."))
	err = w.change(store.Lazy, func(tx *store.Tx, r *record) error {
		r.stored.SchemaRetries = w.row.stored.SchemaRetries
		return r.save(tx)
	})
	if err != nil {
		return status{}, false, err
	}
	return status{}, true, w.record.Refresh()
}
