package rehearsal

// Sample chooses about size of some machines, given each one's kind of change. It takes
// one of every kind even if that makes more, and spreads the rest evenly.
func Sample(kinds []string, size int) (chosen []bool) {
	chosen = make([]bool, len(kinds))
	covered := map[string]bool{}
	var others []int
	for i, kind := range kinds {
		if covered[kind] {
			others = append(others, i)
		} else {
			covered[kind], chosen[i] = true, true
		}
	}
	more := min(size-len(covered), len(others))
	for i := range more {
		chosen[others[(i+1)*len(others)/more-1]] = true
	}
	return chosen
}
