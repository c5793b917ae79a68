package interp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/text/secret"
)

// This file checks a loop's steps against its CSV table before anything runs. A cell has no type,
// so only the place where it is used shows that 12,5 or an empty cell is a mistake.

// checkColumns checks the steps in a loop's block.
func checkColumns(loop *Step, steps []Step) error {
	if len(loop.Cases) == 0 || !loop.Cases[0].fromCSV {
		return nil
	}
	variable, _ := loop.Call.Literal("NAME")
	for i := range steps {
		st := &steps[i]
		for _, word := range st.Undeferred().allWords() {
			if err := checkCells(word, variable, loop.Cases, st.Pos); err != nil {
				return err
			}
		}
		if st.Has(Loops) {
			if inner, _ := st.Call.Literal("NAME"); inner == variable {
				continue // It hides the row.
			}
		}
		for _, section := range st.Sections {
			if err := checkColumns(loop, section.Steps); err != nil {
				return err
			}
		}
	}
	return nil
}

func (st *Step) allWords() []syntax.Word {
	if st.Frame == nil {
		return st.Words
	}
	words := []syntax.Word{st.Frame.Body}
	for _, h := range st.Frame.Headers {
		words = append(words, h.Value)
	}
	return words
}

func checkCells(word syntax.Word, variable string, rows []Case, at syntax.Pos) error {
	for i, part := range word {
		if !part.Variable || !strings.HasPrefix(part.Text, variable+".") {
			continue
		}
		cellOf := func(row Case) (string, error) {
			return part.Value(func(name string) (string, error) {
				return fieldOf(row.Value, variable, strings.TrimPrefix(name, variable+"."), true)
			})
		}
		if _, err := cellOf(rows[0]); err != nil {
			return &syntax.Error{Pos: at, Err: fmt.Errorf("${%s} is no column of %s%w", part.Text, rows[0].Pos.File, err)}
		}
		if !isBareJSONValue(word, i) {
			continue
		}
		bad := slices.IndexFunc(rows, func(row Case) bool {
			cell, _ := cellOf(row) // All rows have the same columns.
			return !json.Valid([]byte(cell))
		})
		if bad >= 0 {
			cell, _ := cellOf(rows[bad])
			err := fmt.Errorf(`%.40q is no JSON value, and %s has ${%s} without quotes; `+
				`write a number as in -1234.5, or for text write "${%[3]s}"`, secret.HideNamed(part.Text, cell), at, part.Text)
			return &syntax.Error{Pos: rows[bad].Pos, Err: err}
		}
	}
	return nil
}

var (
	beforeValue = lazy.Regexp(`"\s*:\s*$`)
	afterValue  = lazy.Regexp(`^\s*[,}]`)
)

// isBareJSONValue reports whether a word's variable is the whole value of a field in a JSON object.
func isBareJSONValue(word syntax.Word, i int) bool {
	return !word[i].InJSONString && beforeValue().MatchString(word[:i].String()) && afterValue().MatchString(word[i+1:].String())
}
