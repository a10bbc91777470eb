import { readFile } from 'node:fs/promises';
import { fileProblem } from '../../../libs/config/index.js';
import { readExamples, SPARE } from '../folder.js';
import { describeJourney } from '../journey.js';
import type { Example, Region } from '../region.js';
import { askDiscovery, DISCOVERY } from './discovery.js';
import { serveFilings } from './filing-service.js';
import { FLIGHT_PLAN } from './samples.js';
import { CABLE_ENDS, cutLink, fileFlightPlan, loseGateway, publishNotam } from './scenarios.js';

const FILING_SERVICES = ['RJ_JCAB', 'WS_CAAS'];

/** The region of the ICAO paper. */
export async function apac(payloadPath: string | undefined): Promise<Example> {
  const payload = await readPayload(payloadPath);
  return {
    files: await readExamples('apac'),
    cableEnds: CABLE_ENDS,
    picture: `
   RJ_JAL ──┐
            RJ_EEMS ── RJ_GEMS ───────── WS_GEMS ── WS_EEMS ── WS_CAAS
   RJ_JCAB ─┘             └─── VT_GEMS ───┘`,
    async run(region) {
      console.log('Times are from APAC_TIMESTAMP: (in a node) and -on a link->.');
      const ofPairs = region.standbys.length > 0 ? [loseGateway] : [];
      for (const scenario of [fileFlightPlan, publishNotam, askDiscovery, cutLink, ...ofPairs]) {
        await scenario(region, payload);
        await region.disconnectAll();
      }
    },
    serve,
  };
}

async function readPayload(path: string | undefined): Promise<Buffer> {
  if (path === undefined) return Buffer.from(FLIGHT_PLAN);
  return readFile(path).catch((error: unknown) => {
    throw new Error(`Cannot read the payload ${path}: ${fileProblem(error)}.`);
  });
}

async function serve(region: Region, report: (news: string) => void): Promise<string> {
  for (const name of FILING_SERVICES) {
    serveFilings(await region.connect(name), (plan) =>
      report(`${name} answered ${plan.from}: ${describeJourney(plan)}`),
    ).catch((error: Error) => report(`The filing service of ${name} has stopped: ${error.message}`));
  }
  const gateway = region.nodes.find(({ settings }) =>
    settings.neighbours.some(({ id }) => id === SPARE.edge),
  )!.settings;
  return `Connect any AMQP 1.0 client as RJ_JAL, with SASL EXTERNAL:

   url          ${region.edgeOf('RJ_JAL').listen[0]}
   certificate  ${region.pkiPath('RJ_JAL.crt')}
   key          ${region.pkiPath('RJ_JAL.key')}
   CA           ${region.pkiPath('ca.crt')}

Send to RJ_JAL.IN with the application property APAC_RECIPIENT_LIST=${FILING_SERVICES}; both answer to RJ_JAL.OUT.
Failures are reported to RJ_JAL.REPORTS. To subscribe, receive from a topic pattern such as apac.rj.#

Join an Edge of your own:

   swim-ems init edge ${SPARE.edge} --participant ${SPARE.participant} --pki ${region.pkiPath('')} --uplink ${gateway.id}=${gateway.listen}

Or call a service over HTTPS:

   cd ${region.pkiPath('')}
   curl --cacert ca.crt --cert WS_CAAS.crt --key WS_CAAS.key ${new URL(DISCOVERY, region.httpsOf('WS_CAAS'))}`;
}
