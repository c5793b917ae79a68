//go:build live

package board_test
