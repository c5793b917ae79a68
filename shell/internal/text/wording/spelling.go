package wording

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// maxLength is the longest word that is compared. Comparing takes quadratic time, and no name is longer.
const maxLength = 256

// Closest returns up to three candidates that word could be a typo for. It returns only the closest ones, so
// they are all equally likely.
func Closest(word string, candidates []string) []string {
	type match struct {
		text     string
		distance int
	}
	var matches []match
	allowed := min(3, max(1, len(word)/3))
	for _, c := range candidates {
		if c == word || c == "" || len(word) > maxLength {
			continue
		}
		if len(word) >= 3 && len(c) > len(word)+allowed && strings.HasPrefix(c, word) {
			// The word may be an abbreviation, which ranks below any typo.
			matches = append(matches, match{c, allowed + 1})
		} else if max(len(c)-len(word), len(word)-len(c)) <= allowed {
			if d := Distance(strings.ToLower(word), strings.ToLower(c)); d <= allowed && d < len(word) {
				matches = append(matches, match{c, d})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(a.distance, b.distance) })
	var best []string
	for _, m := range matches {
		if m.distance == matches[0].distance && len(best) < 3 && !slices.Contains(best, m.text) {
			best = append(best, m.text)
		}
	}
	return best
}

// NearMisses returns the existing names that a new name is probably a typo for. Names that differ only in
// their digits, such as worker-1 and worker-2, are taken to be deliberate.
func NearMisses(name string, existing []string) []string {
	withoutDigits := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, unicode.IsDigit), "")
	}
	const maxTypos = 2
	return slices.DeleteFunc(Closest(name, existing), func(other string) bool {
		return withoutDigits(other) == withoutDigits(name) ||
			Distance(strings.ToLower(name), strings.ToLower(other)) > maxTypos
	})
}

// DidYouMean returns "; did you mean X?", or "" if no candidate is close.
func DidYouMean(word string, candidates []string) string {
	if closest := Closest(word, candidates); len(closest) > 0 {
		return "; did you mean " + strings.Join(closest, " or ") + "?"
	}
	return ""
}

// Distance counts the insertions, deletions, replacements and swaps of neighbours between a and b.
func Distance(a, b string) int {
	// Only the last three rows of the edit distance table are needed.
	older := make([]int, len(b)+1)
	previous := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
		older, previous, row = previous, row, older
	}
	return previous[len(b)]
}
