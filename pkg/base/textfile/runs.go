package textfile

// Runs returns where the lines want occur in have, without overlap. It is the search of Knuth, Morris
// and Pratt, so a file of many like lines costs no more than another. want must not be empty.
func Runs(have, want []string) (starts []int) {
	fallback := make([]int, len(want))
	step := func(matched int, line string) int {
		for matched > 0 && want[matched] != line {
			matched = fallback[matched-1]
		}
		if want[matched] == line {
			matched++
		}
		return matched
	}
	for i := 1; i < len(want); i++ {
		fallback[i] = step(fallback[i-1], want[i])
	}
	matched := 0
	for i, line := range have {
		matched = step(matched, line)
		if matched == len(want) {
			starts = append(starts, i+1-len(want))
			matched = 0
		}
	}
	return starts
}
