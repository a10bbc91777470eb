// Short stand-ins for FIXM and AIXM documents. A node never reads a body, so they need not be valid against either.

export const FLIGHT_PLAN = `<?xml version="1.0" encoding="UTF-8"?>
<FiledFlightPlan>
  <flight aircraftIdentification="JAL711" operator="JAL" aircraftType="B788"/>
  <departure aerodrome="RJAA" estimatedOffBlockTime="09:05Z"/>
  <arrival aerodrome="WSSS" alternate="WMKK"/>
  <cruise speed="M085" level="F380"/>
</FiledFlightPlan>
`;

export const NOTAM = `<?xml version="1.0" encoding="UTF-8"?>
<Notam series="A" location="RJTT" exercise="true">
  <text>RWY 16R/34L CLSD DUE TO MAINT</text>
</Notam>
`;

export function submissionResponse(provider: string): string {
  return `<?xml version="1.0" encoding="UTF-8"?>
<SubmissionResponse provider="${provider}" status="ACK"/>
`;
}
