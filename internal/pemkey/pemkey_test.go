package pemkey

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os/exec"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

var (
	key       = must(rsa.GenerateKey(rand.Reader, 2048))
	plain     = encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
	encrypted = must(pkcs8.MarshalPrivateKey(key, []byte("hunter2"), nil))
)

func TestParse(t *testing.T) {
	for name, text := range map[string]string{
		"PKCS#1":              encode("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)),
		"PKCS#8":              plain,
		"encrypted":           encode("ENCRYPTED PRIVATE KEY", encrypted),
		"BOM and CRLF":        "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"indented":            "\n  " + strings.ReplaceAll(plain, "\n", "\n  "),
		"on one line":         strings.ReplaceAll(plain, "\n", `\n`),
		"after a certificate": encode("CERTIFICATE", []byte("x")) + plain,
	} {
		if got, err := Parse([]byte(text), "hunter2"); err != nil || !key.Equal(got) {
			t.Errorf("%s: not the key: %v", name, err)
		}
	}
}

func TestKeysEncryptedByOpenSSL(t *testing.T) {
	if _, err := exec.LookPath("openssl"); err != nil {
		t.Skip(err)
	}
	for _, cipher := range []string{"des3", "aes-128-cbc", "aes-256-cbc"} {
		cmd := exec.CommandContext(t.Context(), "openssl", "pkcs8", "-topk8", "-v2", cipher, "-passout", "pass:hunter2")
		cmd.Stdin = strings.NewReader(plain)
		if got, err := Parse(must(cmd.Output()), "hunter2"); err != nil || !key.Equal(got) {
			t.Errorf("%s: not the key: %v", cipher, err)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	notRSA := must(x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	for _, test := range []struct{ text, passphrase, want string }{
		{"keys/sf.pem", "", "not PEM"},
		{encode("CERTIFICATE", []byte("x")), "", "a certificate"},
		{encode("PRIVATE KEY", []byte("x")), "", "damaged"},
		{encode("PRIVATE KEY", notRSA), "", "not an RSA key"},
		{encode("ENCRYPTED PRIVATE KEY", encrypted), "", "Set private_key_passphrase"},
		{encode("ENCRYPTED PRIVATE KEY", encrypted), "wrong", "does not open"},
		{encode("ENCRYPTED PRIVATE KEY", encrypted[:99]), "hunter2", "damaged"},
		{strings.Replace(plain, "\n", "\nDEK-Info: AES-128-CBC,00\n\n", 1), "hunter2", "openssl pkcs8"},
	} {
		if _, err := Parse([]byte(test.text), test.passphrase); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}
