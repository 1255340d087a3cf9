package sandbox

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"runtime"
)

// maskText is what a masked file holds. Most formats take it as a comment.
const maskText = "# " + MaskNotice + "\n"

// Each credential file has a mask of its own, in a folder that the kernel watches.
// So it is known which of them a command opened, even one that said nothing about it.

func (p *place) maskDir() string { return filepath.Join(p.dir, "masks") }

// maskOf returns the file in dir that commands find in place of path.
func maskOf(dir, path string) string {
	sum := sha256.Sum256([]byte(path))
	return filepath.Join(dir, hex.EncodeToString(sum[:12]))
}

// makeMasks readies the masks of a plan. The caller holds p.mu.
func (p *place) makeMasks(pl *plan) error {
	if pl.Level != Full || len(pl.Mask) == 0 {
		return nil
	}
	pl.Masks = p.maskDir()
	if err := os.MkdirAll(pl.Masks, 0o700); err != nil {
		return err
	}
	for _, path := range pl.Mask {
		mask := maskOf(pl.Masks, path)
		if info, err := os.Stat(mask); err == nil && info.Size() > 0 {
			continue
		}
		if err := os.WriteFile(mask, []byte(maskText), 0o644); err != nil {
			return err
		}
	}
	if p.opened == nil {
		p.opened = newWatcher()
		p.opens = map[string]int{}
	}
	p.opened.addOpens(pl.Masks)
	return nil
}

// countOpens returns how often each mask has been opened so far.
func (p *place) countOpens() map[string]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.opened != nil {
		p.opened.drain(func(mask string, _ bool) { p.opens[mask]++ })
	}
	return maps.Clone(p.opens)
}

// watchMasks returns what notes, in an Exit, the masked files that were opened from now until then.
// A job that runs meanwhile may have been the one that opened them.
func (p *place) watchMasks(pl *plan) func(*Exit) {
	if len(pl.Mask) == 0 {
		return func(*Exit) {}
	}
	before := p.countOpens()
	return func(exit *Exit) {
		after := p.countOpens()
		for _, path := range pl.Mask {
			if mask := maskOf(pl.Masks, path); after[mask] > before[mask] {
				exit.Withheld = append(exit.Withheld, path)
			}
		}
		// Here a file is refused, not masked, and nothing tells of it.
		if runtime.GOOS == "darwin" || pl.Level == Full && pl.GitWrite {
			exit.Shut = pl.Mask
		}
	}
}
