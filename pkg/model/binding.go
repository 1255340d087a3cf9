package model

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"slices"
)

// binding records what a thinking block was signed with. Anthropic ties the block to all that came before it, and
// refuses the request once any of that differs: the system prompt after an edit of AGENTS.md, the tools, a result
// that was cut to fit. Knowing the binding, we leave such a block out instead of being refused.
type binding struct {
	// Prefix is a digest of the request, without its thinking.
	Prefix string `json:"prefix"`
	// Chain is shared by the blocks that were sent together. A new one starts whenever none is sent.
	Chain string `json:"chain"`
}

func bindingOf(p Part) binding {
	return binding{Prefix: replayField(p, "prefix").Str, Chain: replayField(p, "chain").Str}
}

// stamp adds the binding to a block's replay data.
func (b binding) stamp(replay json.RawMessage) json.RawMessage {
	fields := map[string]string{"prefix": b.Prefix, "chain": b.Chain}
	if json.Unmarshal(replay, &fields) != nil {
		return replay
	}
	return rawJSON(fields)
}

// bind takes the thinking that no longer fits out of p, and notes the binding of the answer to come.
func (p *prompt) bind() {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", p.system)
	for _, t := range p.tools {
		fmt.Fprintf(sum, "%q%q%s", t.Name, t.Description, t.Schema)
	}
	prefix := func() string { return hex.EncodeToString(sum.Sum(nil)[:12]) }

	// A block from before bindings were recorded has none, and is tried as it is.
	fits := func(it item, before string) bool {
		return slices.Contains([]string{"", before}, bindingOf(it.Part).Prefix)
	}
	prefixes := make([]string, len(p.turns))
	chain, found := "", false
	for i, t := range p.turns {
		prefixes[i] = prefix()
		for _, it := range t.items {
			if it.Kind != ThinkingPart {
				digestPart(sum, it.Part)
			} else if fits(it, prefixes[i]) {
				chain = bindingOf(it.Part).Chain
				found = true
			}
		}
	}
	for i, t := range p.turns {
		p.turns[i].items = slices.DeleteFunc(t.items, func(it item) bool {
			return it.Kind == ThinkingPart && (!fits(it, prefixes[i]) || bindingOf(it.Part).Chain != chain)
		})
	}

	p.binding = binding{Prefix: prefix(), Chain: chain}
	if !found {
		p.binding.Chain = p.binding.Prefix
	}
}

func digestPart(sum hash.Hash, p Part) {
	write := func(fields ...string) {
		for _, field := range fields {
			fmt.Fprintf(sum, "%d:", len(field))
			_, _ = io.WriteString(sum, field) // a hash never fails
		}
	}
	switch p.Kind {
	case ImagePart:
		sum.Write(p.Image.Data)
	case CallPart:
		write(p.Call.WireID, p.Call.Name, string(p.Call.Input))
	case ResultPart:
		write(p.Result.CallID, failureText(p.Result))
		for _, image := range p.Result.Images {
			sum.Write(image.Data)
		}
	default:
		write(p.Text)
	}
}
