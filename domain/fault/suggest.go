package fault

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestCompared keeps the quadratic comparison away from text that is no name.
const longestCompared = 300

// Suggest returns the remedy for an unknown name: the nearest of the known
// names, or all of them when none is close.
func Suggest(name string, known []string) string {
	if len(known) == 0 {
		return "there are none to choose from"
	}
	if nearest := nearestTo(name, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(known, ", ")
}

func nearestTo(name string, known []string) (nearest string) {
	if len(name) > longestCompared {
		return ""
	}
	shortest := len(name)/3 + 2
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < shortest {
			nearest, shortest = candidate, distance
		}
	}
	return nearest
}
