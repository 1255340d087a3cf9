package memory

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/palyra/palyra/pkg/store"
)

// smallTalk is what people say that has no subject, beside commonWords.
const smallTalk = " thanks thank thx ty cheers please ok okay k yes yep yeah no nope sure hi hello hey bye goodbye good great nice cool perfect " +
	"fine awesome right sorry go ahead continue proceed again now so much very lot that all done got looks sounds lgtm try morning night there user "

// The least cosine at which an item is recalled unasked. A person's own notes are few and worth a guess. Among
// the pieces of imported files some are always near, by chance. An item that shares a telling word needs less.
const (
	nearNote, nearNoteWithWord   = 0.2, 0.15
	nearPiece, nearPieceWithWord = 0.5, 0.4
	// Below surelyNear only the nearest is taken, and none that is more than farBehind it.
	surelyNear, farBehind = 0.28, 0.15
	// A file of at most notePieces pieces is a note, and no manual. It needs only surelyNear, if it is wellAhead of
	// the piece at chanceRank, which shows how near this prompt comes to things by chance.
	notePieces, chanceRank, wellAhead = 4, 4, 0.1
)

// ownNotes and importedPieces part the items by their source: that of an imported file is its absolute path.
const (
	ownNotes       = "(m.source < '/' OR m.source >= '0')"
	importedPieces = "(m.source >= '/' AND m.source < '0')"
)

// subjectWords returns the words of a prompt that say what it is about.
func subjectWords(prompt string) []string {
	all := slices.DeleteFunc(words(prompt), func(word string) bool { return strings.Contains(commonWords+smallTalk, " "+word+" ") })
	slices.Sort(all)
	return slices.Compact(all)
}

// relevant returns the evidence for only those items that bear on a prompt.
func (s *Store) relevant(ctx context.Context, q query, e evidence, where condition, byMeaning bool) (evidence, error) {
	near, nearWithWord := nearNote, nearNoteWithWord
	if q.imported {
		near, nearWithWord = nearPiece, nearPieceWithWord
	}
	shared, err := s.sharedWords(ctx, q.text, e.words, where)
	keep := maps.Clone(e.exact)
	for i, m := range e.meaning {
		if m.score >= near && (i == 0 || m.score >= max(surelyNear, e.meaning[0].score-farBehind)) || m.score >= nearWithWord && shared[m.position] > 0 {
			keep[m.position]++
		}
	}
	if q.imported && err == nil {
		err = s.keepImportedNotes(ctx, e.meaning, keep)
	}
	// Words alone do if they are most of the prompt's, since the model knows neither names nor every language.
	subject := min(len(subjectWords(q.text)), MaxQueryTerms)
	enough := max(2, min(subject, 3), subject*2/3)
	if !q.imported && !byMeaning {
		enough = 1
	} else if !q.imported {
		enough = min(2, subject)
	}
	for position, count := range shared {
		if count >= enough {
			keep[position]++
		}
	}
	weak := func(m match) bool { return keep[m.position] == 0 }
	e.meaning, e.words = slices.DeleteFunc(e.meaning, weak), slices.DeleteFunc(e.words, weak)
	return e, err
}

// keepImportedNotes keeps those of the nearest pieces that are of short files, and stand out.
func (s *Store) keepImportedNotes(ctx context.Context, nearest []match, keep map[int64]int) error {
	least := surelyNear
	if len(nearest) > chanceRank {
		least = max(least, nearest[chanceRank].score+wellAhead)
	}
	for _, m := range nearest {
		if m.score < max(least, nearest[0].score-farBehind) {
			break
		}
		pieces, err := store.Column[int](s.cfg.DB.QueryRow(ctx, `SELECT count(*) FROM (SELECT 1 FROM memories AS m
			CROSS JOIN memories AS o INDEXED BY memories_source ON o.source = m.source AND o.principal = m.principal AND o.shelf = m.shelf
			WHERE m.position = ? LIMIT ?)`, m.position, notePieces+1))
		if err != nil {
			return err
		}
		if pieces <= notePieces {
			keep[m.position]++
		}
	}
	return nil
}

// sharedWords counts, for the best items that have any, how many of a prompt's subject words they hold.
func (s *Store) sharedWords(ctx context.Context, prompt string, found []match, where condition) (map[int64]int, error) {
	positions := make([]int64, len(found))
	for i, m := range found {
		positions[i] = m.position
	}
	rows, err := where.at(positions).rows(ctx, s.cfg.DB, "")
	shared, subject := map[int64]int{}, subjectWords(prompt)
	for _, r := range rows {
		held := words(r.Text + " " + r.Key + " " + strings.Join(r.Tags, " "))
		for _, word := range subject {
			if slices.ContainsFunc(held, func(other string) bool { return sameStem(word, other) }) {
				shared[r.position]++
			}
		}
	}
	return shared, err
}

// sameStem takes "deploy" and "deploying" for one word, and not "cook" and "cookiecutter".
func sameStem(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	stem := a
	if len(a) > 3 && strings.ContainsAny(a[len(a)-1:], "ey") { // as in "making" and "copies"
		stem = a[:len(a)-1]
	}
	return a == b || len(a) >= 3 && len(b)-len(a) <= 3 && strings.HasPrefix(b, stem)
}
