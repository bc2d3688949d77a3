package redact

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestPiecesAreMaskedAndWordsAreNot(t *testing.T) {
	t.Parallel()
	const apiKey = "Zq8vN3xKp7Lw2Rt9Ym4Bc6Hd1Fg5Js0A"
	m := New(apiKey, "correct-horse-battery-staple-2024", "postgres://app:x7Kp2qLm9Zr4@localhost:5432/production",
		"實驗室的大門密碼是芝麻開門吧", "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAb3Bl\nk9XwQ2mZ7vR4tY1nB8cL5dF3")
	for text, want := range map[string]string{
		"assert 'Zq8vN3xKp7Lw...Bc6Hd1Fg5Js0A' == 'x'":         "assert '***...***' == 'x'", // pytest
		"expected 'Zq8vN3xKp7Lw2Rt9Ym4Bc6Hd1F…' to be":         "expected '***…' to be",     // Vitest
		"{'k': 'Zq8vN3xK...1Fg5Js0A'}":                         "{'k': '***...***'}",
		"the middle: p7Lw2Rt9Ym, and less: Zq8vN3":             "the middle: ***, and less: Zq8vN3",
		"'correct-hors...y-staple-2024'":                       "'***...***'",
		"half: correct-horse-batt":                             "half: ***",
		"pw x7Kp2qLm9Z":                                        "pw ***",
		"line 2: Q2mZ7vR4tY1n":                                 "line 2: ***",
		"實驗室的大門密碼昨":                                            "***昨",
		base64.StdEncoding.EncodeToString([]byte(apiKey))[:20]: "***",

		"a correct-horse and a battery-staple":       "",
		"postgres on localhost:5432, production...":  "",
		"Connecting to postgres...localhost is down": "",
		"AAAAAAAAAAAAAAAAAAAA 實驗室的燈":                 "",
	} {
		if want == "" {
			want = text
		}
		for size := 1; size <= len(text); size++ {
			if got, _ := streamed(m, text, size); got != want {
				t.Fatalf("%q in writes of %d = %q, want %q", text, size, got, want)
			}
		}
	}
}

func TestNoTwelveCharactersOfARandomSecretGetThrough(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	const letters = "abcdefghijklmnopqrstuvwxyz"
	for _, alphabet := range []string{"0123456789abcdef", letters, letters + strings.ToUpper(letters) + "0123456789"} {
		for range 30 {
			secret := make([]byte, 32)
			for i := range secret {
				secret[i] = alphabet[random.IntN(len(alphabet))]
			}
			m := New(string(secret))
			for at := range len(secret) - 11 {
				if got := m.String("<" + string(secret[at:at+12]) + ">"); got != "<***>" {
					t.Fatalf("a piece of %s is shown as %s", secret, got)
				}
			}
		}
	}
}
