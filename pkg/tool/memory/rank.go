package memory

import (
	"maps"
	"math"
	"slices"

	v1 "github.com/palyra/palyra/gen/go/palyra/v1"
)

const (
	// wordsShare is the part of a score that comes from words. The rest comes from meaning.
	wordsShare = 0.5
	// A passage often makes sense only with those around it, as an answer does
	// with its question. So an item gains a part of the score of its best
	// neighbour in the same source: one that is next to it, or two away.
	fromNext, fromFurther = 0.4, 0.24
	// exactBonus is more than any other score.
	exactBonus = 2
	// Below this cosine an item is taken to be about something else.
	unrelated = 0.1
)

// evidence is what each kind of search found. The lists have the best first.
type evidence struct {
	words, meaning []match
	exact          map[int64]int
}

// blend puts the scores of words and meaning on one scale, up to 1.
func (e evidence) blend() map[int64]float64 {
	scores := map[int64]float64{}
	// Models differ in how alike they find unrelated texts, so the last candidate is the zero.
	floor := 0.0
	if len(e.meaning) >= candidates {
		floor = e.meaning[len(e.meaning)-1].score - 1e-6
	}
	for _, m := range e.meaning {
		if m.score >= unrelated {
			scores[m.position] = (1 - wordsShare) * (m.score - floor) / (e.meaning[0].score - floor)
		}
	}
	for _, m := range e.words {
		scores[m.position] += wordsShare * m.score / e.words[0].score
	}
	for position := range e.exact {
		scores[position] += 0
	}
	return scores
}

func withNeighbours(scores map[int64]float64) (positions []int64) {
	for p := range maps.Keys(scores) {
		positions = append(positions, p-2, p-1, p, p+1, p+2)
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// rank returns the best of rows, which are the scored items and those around them.
func rank(rows []row, scores map[int64]float64, exact map[int64]int, limit int) []*v1.MemoryHit {
	items := make(map[int64]*v1.MemoryItem, len(rows))
	for _, r := range rows {
		items[r.position] = r.MemoryItem
	}
	var best []match
	for _, r := range rows {
		gain, alone := 0.0, true
		for step, share := range [...]float64{fromFurther, fromNext, 0, fromNext, fromFurther} {
			if at := r.position + int64(step-2); share > 0 && r.Source != "" && items[at].GetSource() == r.Source {
				gain, alone = max(gain, share*scores[at]), false
			}
		}
		if alone { // or long documents would crowd out single notes
			gain = fromFurther * scores[r.position]
		}
		if score := scores[r.position] + gain + exactBonus*float64(exact[r.position]); score > 0 {
			best = append(best, match{r.position, score})
		}
	}
	slices.SortFunc(best, byScore)
	hits := make([]*v1.MemoryHit, min(limit, len(best)))
	for i := range hits {
		item := items[best[i].position]
		hits[i] = &v1.MemoryHit{
			Id: item.Id, Key: item.Key, Text: item.Text, Source: item.Source, Tags: item.Tags, Scope: item.Scope,
			UpdateTime: item.UpdateTime, Score: math.Ceil(best[i].score*1e4) / 1e4,
		}
	}
	return hits
}
