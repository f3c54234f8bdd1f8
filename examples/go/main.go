// A support desk: it takes signed webhooks from a platform, and calls the platform back with what came of them.
package main

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	_ "github.com/lib/pq"
)

type object = map[string]any

// A design is how messages are stored and events are sent: see original.go and fixed.go.
type design interface {
	accept(m message) (outcome, error)
	sendDue() error
}

var db *sql.DB

func main() {
	service := map[string]design{"original": original{}, "fixed": fixed{}}[os.Getenv("DESIGN")]
	poll, err := time.ParseDuration(os.Getenv("POLL_INTERVAL"))
	if service == nil || err != nil {
		log.Fatal("Set DESIGN to original or fixed, and POLL_INTERVAL to a duration such as 5s")
	}
	if db, err = sql.Open("postgres", os.Getenv("DATABASE_URL")); err != nil {
		log.Fatal(err)
	}
	go func() {
		for range time.Tick(poll) {
			if err := service.sendDue(); err != nil {
				log.Print(err)
			}
		}
	}()
	http.HandleFunc("/actuator/health/live", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, 200, object{"status": "UP"})
	})
	http.HandleFunc("/api/v1/customer-service/platforms/sub2api/webhook", func(w http.ResponseWriter, r *http.Request) {
		status, body := webhook(service, r)
		if status == 403 {
			if _, err := db.Exec(`insert into cs_audit_logs (object_type, action) values ('webhook', 'reject')`); err != nil {
				log.Print(err)
			}
		}
		answer(w, status, body)
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), nil))
}

func webhook(service design, r *http.Request) (int, object) {
	timestamp, signature := r.Header.Get("X-CS-Timestamp"), strings.ToLower(r.Header.Get("X-CS-Signature"))
	seconds, notANumber := strconv.ParseInt(timestamp, 10, 64)
	body, unreadable := io.ReadAll(http.MaxBytesReader(nil, r.Body, 1<<20))
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	var m message
	switch now := time.Now().Unix(); {
	case timestamp == "" || signature == "":
		return refuse(403, "CS_AUTH_4031", "missing webhook signature")
	case notANumber != nil:
		return refuse(403, "CS_AUTH_4032", "invalid webhook timestamp")
	case seconds < now-300 || seconds > now+300:
		return refuse(403, "CS_AUTH_4033", "stale webhook request")
	case unreadable != nil:
		return refuse(400, "CS_REQ_4004", "unable to read request body")
	case !hmac.Equal([]byte(signature), []byte(sign(os.Getenv("INGRESS_SECRET"), timestamp, body))):
		return refuse(403, "CS_AUTH_4034", "invalid webhook signature")
	case decoder.Decode(&m) != nil:
		return refuse(400, "CS_REQ_4001", "invalid request body")
	}
	for _, text := range []*string{&m.Channel, &m.OpenID, &m.Content, &m.UserID, &m.ContentType, &m.ReplyTo} {
		*text = strings.TrimSpace(*text)
	}
	if m.Channel == "" || m.OpenID == "" || m.Content == "" {
		return refuse(400, "CS_REQ_4002", "channel, open_id and content are required")
	}
	result, err := service.accept(m)
	if err != nil {
		log.Print(err)
		return refuse(500, "CS_SYS_5001", "internal server error")
	}
	name := strings.TrimSpace(m.ID)
	if name == "" {
		name = m.OpenID + ":" + time.Now().UTC().Format(time.RFC3339Nano)
	}
	ack := object{"accepted": true, "event_id": "sub2api:" + name, "platform": "sub2api", "session_id": result.session}
	if result.ticket != nil {
		ack["ticket_id"] = result.ticket
	}
	return 200, ack
}

func refuse(status int, code, text string) (int, object) {
	return status, object{"error": object{"code": code, "message": text}}
}

func answer(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	json.NewEncoder(w).Encode(body)
}

func sign(secret, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(append([]byte(timestamp+"."), body...))
	return hex.EncodeToString(mac.Sum(nil))
}
