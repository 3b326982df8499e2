-- What a dashboard and a person on call ask of `events`. Each statement follows its name.

-- rows_by_day
SELECT CAST(ts AS DATE) AS day, count(*) AS n FROM t GROUP BY 1 ORDER BY 1;

-- rows_by_hour
SELECT date_trunc('hour', ts) AS hour, count(*) AS n FROM t
WHERE ts >= TIMESTAMP '2026-02-01 00:00:00' AND ts < TIMESTAMP '2026-02-08 00:00:00'
GROUP BY 1 ORDER BY 1;

-- mean_by_day
SELECT date_trunc('day', ts) AS day, avg(battery) AS battery FROM t GROUP BY 1 ORDER BY 1;

-- range_by_hour
SELECT date_trunc('hour', ts) AS hour, min(battery) AS least, max(battery) AS most FROM t
WHERE ts >= TIMESTAMP '2026-02-09 00:00:00' AND ts < TIMESTAMP '2026-02-10 00:00:00'
GROUP BY 1 ORDER BY 1;

-- status_totals
SELECT status, count(*) AS n FROM t GROUP BY status ORDER BY n DESC;

-- status_by_day
SELECT date_trunc('day', ts) AS day, status, count(*) AS n FROM t GROUP BY 1, 2 ORDER BY 1, 2;

-- error_rate
SELECT date_trunc('hour', ts) AS hour, avg(CASE WHEN status <> 'ok' THEN 1 ELSE 0 END) AS rate FROM t
WHERE ts >= TIMESTAMP '2026-02-20 00:00:00'
GROUP BY 1 ORDER BY 1;

-- timeouts_by_day
SELECT CAST(ts AS DATE) AS day, count(*) AS n FROM t WHERE status = 'timeout' GROUP BY 1 ORDER BY 1;

-- battery_histogram
SELECT floor(battery / 10) AS tenth, count(*) AS n FROM t WHERE battery IS NOT NULL GROUP BY 1 ORDER BY 1;

-- reading_histogram
SELECT floor(reading / 5) * 5 AS low, count(*) AS n FROM t
WHERE reading BETWEEN 0 AND 100 AND ts >= TIMESTAMP '2026-02-15 00:00:00'
GROUP BY 1 ORDER BY 1;

-- latest
SELECT * FROM t ORDER BY ts DESC LIMIT 20;

-- latest_timeouts
SELECT id, ts, device, message FROM t WHERE status = 'timeout' ORDER BY ts DESC LIMIT 50;

-- latest_fatal
SELECT id, ts, message FROM t WHERE status = 'fatal' ORDER BY ts DESC LIMIT 10;

-- device_history
SELECT ts, battery, status FROM t WHERE device = 4217 ORDER BY ts;

-- device_today
SELECT ts, battery, message FROM t
WHERE device = 815 AND ts >= TIMESTAMP '2026-02-26 00:00:00' ORDER BY ts;

-- top_devices
SELECT device, count(*) AS n FROM t GROUP BY device ORDER BY n DESC, device LIMIT 10;

-- worst_devices
SELECT device, count(*) AS n FROM t
WHERE status = 'timeout' AND ts >= TIMESTAMP '2026-02-20 00:00:00'
GROUP BY device ORDER BY n DESC, device LIMIT 10;

-- top_messages
SELECT message, count(*) AS n FROM t
WHERE ts >= TIMESTAMP '2026-02-26 00:00:00'
GROUP BY message ORDER BY n DESC, message LIMIT 10;

-- distinct_devices
SELECT count(DISTINCT device) AS n FROM t WHERE ts >= TIMESTAMP '2026-02-20 00:00:00';

-- devices_by_day
SELECT CAST(ts AS DATE) AS day, count(DISTINCT device) AS n FROM t
WHERE status = 'retry' GROUP BY 1 ORDER BY 1;

-- median_battery
SELECT median(battery) AS battery FROM t WHERE ts >= TIMESTAMP '2026-02-20 00:00:00';

-- last_seen
SELECT device, max(ts) AS seen FROM t WHERE ts >= TIMESTAMP '2026-02-24 00:00:00' GROUP BY device;

-- next_page
SELECT id, ts, device, status FROM t WHERE id > 12345678 ORDER BY id LIMIT 100;

-- around_hit
SELECT near.id, near.message FROM t AS hit
JOIN t AS near ON near.id BETWEEN hit.id - 5 AND hit.id + 5
WHERE hit.trace = 'd0b587c55a2869f1';

-- moving_mean
SELECT id, avg(battery) OVER (ORDER BY id ROWS BETWEEN 99 PRECEDING AND CURRENT ROW) AS battery FROM t
WHERE id BETWEEN 10010000 AND 10030000;

-- last_of_each
SELECT device, id FROM (
  SELECT device, id, row_number() OVER (PARTITION BY device ORDER BY ts DESC) AS place FROM t
  WHERE ts >= TIMESTAMP '2026-02-27 00:00:00'
) AS ranked WHERE place = 1;

-- last_hour
SELECT status, count(*) AS n FROM t
WHERE ts > (SELECT max(ts) FROM t) - INTERVAL '1 hour' GROUP BY status;

-- of_fatal_devices
SELECT count(*) AS n FROM t
WHERE ts >= TIMESTAMP '2026-02-20 00:00:00' AND device IN (SELECT device FROM t WHERE status = 'fatal');

-- any_case
SELECT id, message FROM t WHERE lower(message) LIKE '%checksum%';

-- ilike_today
SELECT count(*) AS n FROM t
WHERE message ILIKE '%Disk Lease%' AND ts >= TIMESTAMP '2026-02-26 00:00:00';
